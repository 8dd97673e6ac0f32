/*
 * access.c - what one job was approved for.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */

#include "monitor/exec/access.h"

static void
merge(struct strv *to, const struct strv *more)
{
	strv_each (s, more)
		if (!strv_has(to, s))
			strv_add(to, s);
}

void
access_add(struct access *a, const struct access *more)
{
	merge(&a->read, &more->read);
	merge(&a->write, &more->write);
	merge(&a->sockets, &more->sockets);
	merge(&a->hosts, &more->hosts);
	merge(&a->env, &more->env);
	merge(&a->hide, &more->hide);
	merge(&a->deny_write, &more->deny_write);
	a->read_only |= more->read_only;
	a->host_network |= more->host_network;
	a->private_hosts |= more->private_hosts;
	a->unconfined |= more->unconfined;
}

bool
access_widens(const struct access *a)
{
	return a->read.count || a->write.count || a->sockets.count ||
	    a->hosts.count || a->env.count || a->host_network || a->unconfined;
}

static cJSON *
listed(const struct strv *v)
{
	return v->count ? json_strv(v) : NULL;
}

cJSON *
access_json(const struct access *a)
{
	static const char *const classes[] = { "own", "read", "edit", "inspect",
		"auto", "shell", "web", "server", "lsp" };

	return json_obj("class", json_s(classes[a->class]), "read",
	    listed(&a->read), "write", listed(&a->write), "sockets",
	    listed(&a->sockets), "hosts", listed(&a->hosts), "env",
	    listed(&a->env), "hostNetwork",
	    a->host_network ? json_b(true) : NULL, "unconfined",
	    a->unconfined ? json_b(true) : NULL, NULL);
}

void
access_read(struct access *a, const cJSON *object)
{
	json_strings(json_get(object, "read"), &a->read);
	json_strings(json_get(object, "write"), &a->write);
	json_strings(json_get(object, "sockets"), &a->sockets);
	json_strings(json_get(object, "hosts"), &a->hosts);
	json_strings(json_get(object, "env"), &a->env);
	a->host_network |= json_bool(object, "hostNetwork", false);
	a->unconfined |= json_bool(object, "unconfined", false);
}

void
access_free(struct access *a)
{
	strv_free(&a->read);
	strv_free(&a->write);
	strv_free(&a->sockets);
	strv_free(&a->hosts);
	strv_free(&a->env);
	strv_free(&a->hide);
	strv_free(&a->deny_write);
	*a = (struct access){ .class = a->class };
}
