/*
 * listeners.c - list a network namespace's TCP listeners with sock_diag(7).
 *
 * Runs in:   netproxy, and an executor's broker.
 * Distrusts: nobody.
 */

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "sandbox/network.h"

bool
os_brokers_connections(void)
{
	return true;
}

int
os_open_listener_table(void)
{
	int table =
	    socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	return table < 0 ? -errno : table;
}

static bool
is_ipv6_only(struct nlmsghdr *header)
{
	struct inet_diag_msg *entry = NLMSG_DATA(header);
	int length = (int)(header->nlmsg_len - NLMSG_LENGTH(sizeof(*entry)));

	for (struct rtattr *attribute = (struct rtattr *)(entry + 1);
	    RTA_OK(attribute, length); attribute = RTA_NEXT(attribute, length))
		if (attribute->rta_type == INET_DIAG_SKV6ONLY)
			return *(const uint8_t *)RTA_DATA(attribute);
	return false;
}

static void
add_listener(struct listeners *list, struct nlmsghdr *header)
{
	const struct inet_diag_msg *entry = NLMSG_DATA(header);
	struct listener listener = { .port = ntohs(entry->id.idiag_sport),
		.inode = entry->idiag_inode };

	if (entry->idiag_family == AF_INET) {
		listener.address.s6_addr16[5] = UINT16_MAX;
		listener.address.s6_addr32[3] = entry->id.idiag_src[0];
	} else {
		memcpy(&listener.address, entry->id.idiag_src,
		    sizeof(listener.address));
		listener.is_dual_stack =
		    IN6_IS_ADDR_UNSPECIFIED(&listener.address) &&
		    !is_ipv6_only(header);
	}
	list->at = xgrow(list->at, list->count + 1, sizeof(listener));
	list->at[list->count++] = listener;
}

static int
list_family(int table, uint8_t family, int port, struct listeners *list)
{
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = { .header = { .nlmsg_len = sizeof(request),
		          .nlmsg_type = SOCK_DIAG_BY_FAMILY,
		          .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		.body = { .sdiag_family = family,
		    .sdiag_protocol = IPPROTO_TCP,
		    .idiag_states = 1 << TCP_LISTEN,
		    .id.idiag_sport = htons((uint16_t)port) } };
	alignas(struct nlmsghdr) char reply[8 * KIB];

	if (send(table, &request, sizeof(request), 0) < 0)
		return -errno;
	for (;;) {
		ssize_t length = recv(table, reply, sizeof(reply), 0);

		if (length <= 0)
			return length < 0 ? -errno : -EPROTO;
		for (struct nlmsghdr *header = (struct nlmsghdr *)reply;
		    NLMSG_OK(header, length);
		    header = NLMSG_NEXT(header, length)) {
			/* Both of the other types begin with a status. */
			if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return *(const int *)NLMSG_DATA(header);
			add_listener(list, header);
		}
	}
}

int
os_list_listeners(int table, int port, struct listeners *list)
{
	int error = list_family(table, AF_INET, port, list);

	return error ? error : list_family(table, AF_INET6, port, list);
}
