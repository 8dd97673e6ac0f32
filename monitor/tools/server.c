/*
 * server.c - one MCP or language server behind its bridge.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the bridge and the server.
 */

#include "monitor/tools/server.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <sys/stat.h>

#include "lib/fiber.h"
#include "lib/glob.h"
#include "lib/host.h"
#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/exec/pause.h"

#define FAREWELL_MS 300

static void
expand(cJSON *value)
{
	if (cJSON_IsString(value)) {
		scoped_free char *full = config_expand(value->valuestring);

		if (!cJSON_SetValuestring(value, full))
			die("out of memory");
	}
	json_each (member, value)
		expand(member);
}

static cJSON *
expanded(const cJSON *entry)
{
	static const char *const keys[] = { "command", "args", "env", "cwd",
		"url", "headers", "bearer" };
	const char *variable = json_str(entry, "bearerEnv");
	cJSON *spec = json_copy(entry);

	json_set(spec, "bearer", variable ? json_f("${%s:-}", variable) : NULL);
	for (size_t i = 0; i < COUNT(keys); i++)
		expand(json_get(spec, keys[i]));
	if (!json_get(spec, "startupTimeout") && getenv("MCP_TIMEOUT") &&
	    !json_get(spec, "extensions"))
		json_set(spec, "startupTimeout",
		    json_n(strtod(getenv("MCP_TIMEOUT"), NULL) / 1000));
	return spec;
}

/* A URL is compared as its host is read, so "*" cannot span the host's end. */
static bool
url_listed(const char *pattern, const char *text)
{
	const char *host = strstr(pattern, "://");
	struct url u;

	if (!host || !url_parse(&u, text))
		return str_eq(pattern, "*") && *text;
	const char *path = host + 3 + strcspn(host + 3, "/");
	scoped_free char *origin = xstrndup(pattern, (size_t)(path - pattern));
	const char *scheme = u.tls ? "https" : "http";
	scoped_free char *at = host_text(&u.host);
	scoped_free char *full = xformat("%s://%s", scheme, at);
	scoped_free char *bare = xformat("%s://%s", scheme, u.host.name);
	return (glob_text(origin, full, GLOB_FOLD) ||
	           glob_text(origin, bare, GLOB_FOLD)) &&
	    (!*path || glob_text(path, *u.rest ? u.rest : "/", 0));
}

static bool
listed(const cJSON *list, const cJSON *spec)
{
	scoped_json cJSON *words = json_one(json_s(json_str(spec, "command")));
	bool local = !json_str(spec, "url");

	json_each (arg, json_get(spec, "args"))
		json_push(words, json_copy(arg));
	json_each (row, list)
		if (json_is(row, "serverName", json_str(spec, "name")) ||
		    url_listed(
		        json_text(row, "serverUrl"), json_text(spec, "url")) ||
		    (local &&
		        json_is(row, "command", json_str(spec, "command"))) ||
		    (local &&
		        cJSON_Compare(
		            json_get(row, "serverCommand"), words, true)))
			return true;
	return false;
}

const char *
server_barred(const cJSON *entry)
{
	scoped_json cJSON *spec = expanded(entry);
	const char *name = json_text(entry, "name");
	size_t count;
	const struct layer *layers = config_layers(&count);

	/* Rules name tools as server__tool, which must split in one way. */
	if (!*name || strstr(name, "__") || str_ends(name, "_"))
		return "its name is empty, holds \"__\" or ends in \"_\"";
	for (size_t i = 0; i < count; i++) {
		const cJSON *mcp = json_get(layers[i].tree, "mcp");
		const cJSON *allowed = json_get(mcp, "allowed_servers");

		if (listed(json_get(mcp, "denied_servers"), spec))
			return "mcp.denied_servers lists it";
		if (allowed && !listed(allowed, spec))
			return "mcp.allowed_servers does not list it";
	}
	return NULL;
}

void
server_trust(cJSON *request, struct access *a)
{
	const char *ca = config_str("network.ca_file");

	json_set(request, "caFile", json_s(ca));
	if (ca)
		strv_add(&a->read, ca);
}

/* The user's own server may lie where the profile does not read. */
static void
grant_program(const struct workspace *w, const cJSON *spec, struct access *a)
{
	scoped_strv struct strv words = {};
	struct stat st;

	json_strings(json_get(spec, "command"), &words);
	json_strings(json_get(spec, "args"), &words);
	strv_each (word, &words) {
		scoped_free char *real =
		    *word == '/' ? path_resolve("/", word) : NULL;

		/* Not by a link, which a command may have made. */
		if (str_eq(real, word) && stat(word, &st) == 0 &&
		    S_ISREG(st.st_mode) && !jail_secret(word)) {
			scoped_free char *unread =
			    jail_forbids(w->jail, word, false);

			if (unread)
				strv_add(&a->read, word);
		}
	}
}

/* The user's own entry allows the hosts that its URLs name. */
static void
grant_named_hosts(const cJSON *spec, struct access *a)
{
	static const char *const keys[] = { "args", "env" };

	host_collect_urls(json_text(spec, "command"), &a->hosts);
	for (size_t i = 0; i < COUNT(keys); i++)
		json_each (value, json_get(spec, keys[i]))
			if (cJSON_IsString(value))
				host_collect_urls(
				    value->valuestring, &a->hosts);
}

static void
grant_local(const struct workspace *w, const cJSON *spec, struct access *a)
{
	const char *data = json_str(spec, "pluginData");

	policy_hide(w->policy, true, a);
	a->class = json_get(spec, "extensions") ? ACCESS_LSP : ACCESS_SERVER;
	json_strings(json_get(spec, "dir"), &a->read);
	if (data && path_mkdirs(data, 0700) == 0)
		strv_add(&a->write, data);
	if (json_is(spec, "scope", "project"))
		return;
	if (!data)
		grant_program(w, spec, a);
	grant_named_hosts(spec, a);
	if (jail_can_widen(w->jail))
		policy_standing(
		    w->policy, "server", json_text(spec, "name"), a);
}

/* The addresses of this machine as text, or NULL if they are unknown. */
static cJSON *
list_host_addresses(void)
{
	struct ifaddrs *interfaces;

	if (getifaddrs(&interfaces) < 0)
		return NULL;
	cJSON *addresses = json_list();
	for (const struct ifaddrs *i = interfaces; i; i = i->ifa_next) {
		int family = i->ifa_addr ? i->ifa_addr->sa_family : AF_UNSPEC;
		char text[NI_MAXHOST];

		if ((family == AF_INET || family == AF_INET6) &&
		    getnameinfo(i->ifa_addr,
		        family == AF_INET ? sizeof(struct sockaddr_in)
		                          : sizeof(struct sockaddr_in6),
		        text, sizeof(text), NULL, 0, NI_NUMERICHOST) == 0)
			json_push(addresses, json_s(text));
	}
	freeifaddrs(interfaces);
	return addresses;
}

static struct job *
launch(const struct workspace *w, cJSON *spec, char **err)
{
	scoped_free char *requester =
	    xformat("server %s", json_text(spec, "name"));
	struct access a = { .class = ACCESS_WEB,
		.private_hosts = true,
		.requester = requester };
	const char *url = json_str(spec, "url");
	struct url u;

	if (url && !url_parse(&u, url)) {
		fail(err, "its url is not a plain http or https URL");
		return NULL;
	}
	if (url) {
		strv_push(&a.hosts, host_text(&u.host));
		server_trust(spec, &a);
		json_set(spec, "hostAddresses", list_host_addresses());
	} else {
		a.private_hosts = false;
		grant_local(w, spec, &a);
	}
	struct job *job = NULL;
	if (url && !jail_reaches(w->jail, a.hosts.at[0]))
		fail(err, "the sandbox does not reach %s", a.hosts.at[0]);
	else
		job = job_start(w->jail,
		    url ? "mcp-http"
		        : a.class == ACCESS_LSP ? "lsp"
		                                : "mcp",
		    &a, err);
	access_free(&a);
	return job;
}

/* With the store, where no tool reads: a server may log its token. */
static cJSON *
keep_log(const struct server *s, cJSON *reply)
{
	const char *log = json_str(reply, "log");
	scoped_free char *dir = xformat("%s/bulkhead/logs/%s", config_home(),
	    json_get(s->entry, "extensions") ? "lsp" : "mcp");
	scoped_free char *path = xformat("%s/%s.stderr.log", dir, s->name);

	for (char *c = path + strlen(dir) + 1; (c = strchr(c, '/'));)
		*c = '_';
	if (log && path_mkdirs(dir, 0700) == 0)
		(void)path_save(path, log, strlen(log), 0600);
	return reply;
}

cJSON *
server_call(struct server *s, const struct workspace *w, cJSON *request)
{
	scoped_free char *err = xstrdup("it was closed");
	scoped_json cJSON *mine = request;

	s->users++;
	await(!s->starting);
	if (!s->retired && (!s->job || !job_alive(s->job))) {
		cJSON *spec = expanded(s->entry);

		json_set(spec, "workspace", json_s(w->cwd));
		json_set(spec, "remote", json_b(s->is_remote));
		s->starting = true;
		job_end(&s->job);
		s->job = launch(w, spec, &err);
		s->starting = false;
		json_set(request, "server", spec);
	}
	if (s->retired)
		job_end(&s->job);
	if (job_is_paused(s->job)) {
		s->users--;
		return json_failure(
		    "Server %s is paused until plan mode ends.", s->name);
	}
	cJSON *reply = s->job ? job_call(s->job, json_move(&mine), NULL, NULL)
	                      : json_failure("%s", err);
	s->is_remote |=
	    json_get(s->entry, "url") && json_bool(reply, "remote", false);
	if (!fiber_stopped()) {
		const char *up = json_str(reply, "detail");

		s->status = up ? "connected" : "failed";
		str_set(&s->detail, up ? up : json_str(reply, "error"));
	}
	s->users--;
	return keep_log(s, reply);
}

void
servers_match(
    struct server **list, const struct workspace *w, const cJSON *entries)
{
	struct server *old = *list, **end = list;

	*list = NULL;
	json_each (entry, entries) {
		struct server *s = old;

		if (!workspace_allows(w, entry))
			continue;
		while (
		    s && (s->retired || !cJSON_Compare(s->entry, entry, true)))
			s = s->next;
		if (s) {
			list_remove(old, s);
		} else {
			s = xalloc(sizeof(*s));
			s->entry = json_copy(entry);
			s->name = json_text(s->entry, "name");
			s->status = "pending";
		}
		*end = s;
		end = &s->next;
	}
	*end = old;
	list_each (s, old) {
		s->retired = true;
		job_end(&s->job);
	}
}

static void
farewell(void *arg)
{
	struct server *s = arg;

	if (s->job)
		cJSON_Delete(keep_log(s,
		    job_call(s->job, json_obj("op", json_s("stop"), NULL), NULL,
		        NULL)));
	s->users--;
}

void
servers_close(struct server **list)
{
	int64_t end = now_ms() + FAREWELL_MS;

	list_each (s, *list) {
		s->retired = true;
		if (s->job && ++s->users)
			fiber_start(farewell, s, NULL);
	}
	for (struct server *s; (s = *list); free(s)) {
		int64_t left = end - now_ms();

		await_for(left, !s->users);
		job_end(&s->job);
		await(!s->users);
		*list = s->next;
		cJSON_Delete(s->entry);
		free(s->detail);
	}
}

cJSON *
server_probe(const struct workspace *w, const cJSON *entry)
{
	scoped_json cJSON *entries = json_one(json_copy(entry));
	const char *why = server_barred(entry);
	struct server *list = NULL;

	servers_match(&list, w, why ? NULL : entries);
	cJSON *reply = list
	    ? server_call(list, w, json_obj("op", json_s("start"), NULL))
	    : json_failure("%s", why ? why : "the project is not trusted");
	servers_close(&list);
	return reply;
}
