/*
 * summary.c - describe a sandbox to the model and the user.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */

#include "lib/path.h"
#include "monitor/exec/parts.h"

#define LISTED_ITEMS_MAX 40

static void
append_list(struct buf *out, const char *prefix, const struct strv *items)
{
	for (size_t i = 0; i < items->count && i < LISTED_ITEMS_MAX; i++)
		buf_printf(out, "%s%s", i ? ", " : prefix, items->at[i]);
	if (items->count > LISTED_ITEMS_MAX)
		buf_printf(
		    out, " and %zu more", items->count - LISTED_ITEMS_MAX);
}

static void
append_reads(struct buf *out, const struct jail *j)
{
	const struct profile *p = &j->profile;

	if (!profile_uses_allowlist(p)) {
		buf_puts(out, "everything except credential stores");
		return;
	}
	if (grant_reads(&j->ceiling, j->cwd))
		buf_printf(out, "%s, ",
		    grant_reads(&j->ceiling, j->root) ? j->root : j->cwd);
	buf_puts(out,
	    j->toolchains.count ? "system files, toolchains" : "system files");
	append_list(out, ", ", &p->read_only);
}

static void
append_writes(struct buf *out, const struct jail *j)
{
	if (j->profile.base == DEVBOX)
		buf_puts(out, "everything but /data");
	else
		append_list(out, "", &j->trees);
	buf_puts(out,
	    j->trees.count || j->profile.base == DEVBOX
	        ? " and a private $TMPDIR"
	        : "only a private $TMPDIR");
}

static void
append_network(struct buf *out, const struct jail *j, bool is_proxied,
    const struct strv *hosts)
{
	if (!is_proxied) {
		buf_puts(out, "open");
		return;
	}
	append_list(out, "only ", hosts);
	if (!hosts->count)
		buf_puts(out, j->profile.offline ? "none" : "no host yet");
	if (!j->profile.offline)
		buf_puts(out, "; a new host needs the user's approval");
}

char *
jail_summary(const struct jail *j)
{
	const struct profile *p = &j->profile;
	scoped_strv struct strv hosts = {};
	struct buf out = {};

	if (p->base == OFF)
		return xstrdup("Profile off: commands are not confined.");
	buf_printf(&out, "Profile %s. Reads: ", p->name);
	append_reads(&out, j);
	append_list(&out, "; not ", &p->deny);
	if (p->base == PROJECT && !p->fixed)
		buf_puts(&out,
		    ". The rest of $HOME is hidden; a file tool on another "
		    "path asks the user");
	buf_puts(&out, ". Writes: ");
	append_writes(&out, j);
	buf_puts(&out,
	    "; not git hooks or config, nor agent or editor settings without "
	    "approval. Network: ");
	jail_list_configured_hosts(j, &hosts);
	append_network(&out, j, j->ceiling.net != NET_HOST, &hosts);
	append_list(&out, ". Withheld variables: ", &j->ceiling.withheld);
	buf_putc(&out, '.');
	return buf_take(&out);
}

char *
jail_describe_command(
    const struct jail *j, const struct access *a, const struct strv *hosts)
{
	struct buf out = {};

	buf_puts(&out, "reads ");
	append_reads(&out, j);
	if (profile_uses_allowlist(&j->profile))
		append_list(&out, ", ", &j->added_reads);
	if (a->class == ACCESS_INSPECT) {
		buf_puts(&out, "; writes only a private $TMPDIR; no network");
		return buf_take(&out);
	}
	buf_puts(&out, "; writes ");
	append_writes(&out, j);
	buf_puts(&out, "; network: ");
	append_network(&out, j,
	    !a->host_network &&
	        (a->class == ACCESS_AUTO || j->ceiling.net != NET_HOST),
	    hosts);
	return buf_take(&out);
}
