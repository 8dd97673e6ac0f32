/*
 * profile.c - find a session's sandbox profile.
 *
 * Runs in:   monitor and manage.
 * Distrusts: the project's profiles.
 */

#include "lib/glob.h"
#include "lib/host.h"
#include "lib/path.h"
#include "lib/toml.h"
#include "monitor/config/cli.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"

static const char *const bases[BASES] = { "off", "devbox", "workspace",
	"project", "read-only", "strict" };

static enum base
base_named(const char *name)
{
	enum base base = OFF;

	if (name && !strcasecmp(name, "readonly"))
		return READ_ONLY;
	while (base < BASES && !(name && !strcasecmp(name, bases[base])))
		base++;
	return base;
}

/* Returns what is wrong with the entry, or NULL. */
static const char *
add_entry(struct profile *p, const char *key, const char *s,
    const struct jail_spec *spec)
{
	const char *cwd = spec->cwd, *root = spec->root ? spec->root : cwd;
	scoped_strv struct strv project = {};
	size_t n = strlen(s);

	if (!n || s[0] == ' ' || s[n - 1] == ' ')
		return "it is empty or has a space at one end";
	if (str_eq(key, "allowed_domains")) {
		strv_add(&p->domains, s);
		return host_pattern_valid(s)
		    ? NULL
		    : "it is not NAME, *.DOMAIN or NAME:PORT";
	}
	if (str_eq(key, "deny")) {
		if (spec->checkout)
			add_entry(p, key, s,
			    &(struct jail_spec){ .cwd = spec->checkout });
		if (strpbrk(s, "{}\\") || strstr(s, "[:"))
			return "braces, backslashes and [[:classes:]] are not "
			       "supported; list each pattern";
		if (glob_problem(s))
			return glob_problem(s);
		/* The kernel sees the pattern's start with its links followed.
		 */
		scoped_free char *glob =
		    glob_anchor(s, cwd, config_user_home(), false);
		scoped_free char *start = glob_base(glob);
		scoped_free char *real = path_resolve("/", start);
		scoped_free char *before = glob_escape(start);
		strv_add(&p->deny, glob);
		if (real && !str_eq(real, start) && str_starts(glob, before)) {
			scoped_free char *after = glob_escape(real);

			strv_push(&p->deny,
			    xformat("%s%s", after, glob + strlen(before)));
		}
		return NULL;
	}
	scoped_free char *dir = xstrndup(s,
	    n -
	        (str_ends(s, "/**")         ? 2
	                : str_ends(s, "/*") ? 1
	                                    : 0));
	if (strpbrk(dir, "*?["))
		return "only `deny` takes patterns; name the directory";
	if (!place_too_wide(cwd))
		strv_add(&project, place_too_wide(root) ? cwd : root);
	if (place_redirected(&project, cwd, dir))
		return "it leads through a symbolic link in the workspace; "
		       "name the target";
	place_add(str_eq(key, "read_only") ? &p->read_only : &p->read_write,
	    cwd, dir);
	return NULL;
}

static int
read_field(struct profile *p, const cJSON *field, const struct jail_spec *spec,
    char **err)
{
	const char *key = field->string, *why;

	if (str_eq(key, "extends"))
		return p->base != OFF && p->base != BASES
		    ? 0
		    : fail(err,
		          "must be project, workspace, devbox, read-only or "
		          "strict");
	if (str_eq(key, "restrict_network"))
		return cJSON_IsBool(field) ? 0
		                           : fail(err, "must be true or false");
	if (!str_eq(key, "read_only") && !str_eq(key, "read_write") &&
	    !str_eq(key, "deny") && !str_eq(key, "allowed_domains"))
		return fail(err,
		    "is not one of extends, restrict_network, read_only, "
		    "read_write, deny and allowed_domains");
	if (!cJSON_IsArray(field))
		return fail(err, "must be a list of strings");
	json_each (entry, field)
		if (!cJSON_IsString(entry))
			return fail(err, "must be a list of strings");
		else if ((why = add_entry(p, key, entry->valuestring, spec)))
			return fail(
			    err, "has \"%s\": %s", entry->valuestring, why);
	return 0;
}

static int
read_table(struct profile *p, const cJSON *table, const char *file,
    const struct jail_spec *spec, char **err)
{
	if (!cJSON_IsObject(table))
		return fail(
		    err, "%s: profiles.%s must be a table", file, p->name);
	p->base = json_get(table, "extends")
	    ? base_named(json_str(table, "extends"))
	    : WORKSPACE;
	json_each (field, table) {
		scoped_free char *why = NULL;

		if (read_field(p, field, spec, &why) < 0)
			return fail(err, "%s: profiles.%s.%s %s", file, p->name,
			    field->string, why);
	}
	p->offline = json_bool(table, "restrict_network",
	    p->base >= READ_ONLY || p->domains.count);
	return 0;
}

/* `read_only` opens what it names, even if every built-in profile hides it. */
static bool
reveals(const struct profile *p)
{
	strv_each (path, &p->read_only)
		if (profile_uses_allowlist(p) || jail_secret(path) ||
		    path_within(path, config_home()) ||
		    path_within(path, "/dev"))
			return true;
	return false;
}

/* Whether it allows anything that the built-in profile `bound` does not. */
static bool
exceeds(const struct profile *p, enum base bound)
{
	bool offline = p->base >= READ_ONLY;

	return bound != OFF &&
	    (p->base < bound || (bound == READ_ONLY && p->base == STRICT) ||
	        (bound == PROJECT && p->base == READ_ONLY) ||
	        (p->base == PROJECT && bound == PROJECT && p->domains.count) ||
	        p->read_write.count || reveals(p) ||
	        (offline && (!p->offline || p->domains.count)));
}

/* 1 if the sandbox.toml in `dir` defines the profile, and it has been read. */
static int
read_file(struct profile *p, const char *dir, const struct jail_spec *spec,
    char **err)
{
	scoped_free char *file = path_join(dir, "sandbox.toml");
	scoped_json cJSON *tree = NULL;
	int e = toml_load(file, &tree, err);
	const cJSON *table = json_get(json_get(tree, "profiles"), p->name);

	if (!table)
		return e == -ENOENT ? 0 : e;
	const cJSON *theirs =
	    json_get(json_get(spec->found, "profiles"), p->name);
	if (theirs && !cJSON_Compare(table, theirs, true))
		say("using the sandbox profile %s from %s, not the project's",
		    p->name, file);
	return read_table(p, table, file, spec, err) < 0 ? -EINVAL : 1;
}

static int
read_custom(
    struct profile *p, const struct jail_spec *spec, bool pinned, char **err)
{
	const cJSON *theirs = spec->parent
	    ? spec->parent->profile.table
	    : json_get(json_get(spec->found, "profiles"), p->name);
	scoped_free char *admin = xstrdup("/etc/grok");
	size_t count;
	const struct layer *layers = config_layers(&count);

	for (size_t i = 0; i < count; i++)
		if (str_eq(layers[i].role, "requirements") && layers[i].path) {
			free(admin);
			admin = path_parent(layers[i].path);
		}
	int e = read_file(p, admin, spec, err);
	if (!e && pinned)
		return fail(err,
		    "the required sandbox profile %s is not in %s/sandbox.toml",
		    p->name, admin);
	if (e || (e = read_file(p, config_home(), spec, err)))
		return e < 0 ? e : 0;
	if (!theirs)
		return fail(err,
		    "unknown sandbox profile \"%s\": use project, workspace, "
		    "devbox, read-only, strict or off, or define it in "
		    "%s/sandbox.toml",
		    p->name, config_home());
	p->table = json_copy(theirs);
	if (read_table(p, theirs, ".grok/sandbox.toml", spec, err) < 0)
		return -EINVAL;
	if (!spec->parent && !spec->trusted && !cli.trust &&
	    exceeds(p, WORKSPACE))
		return fail(err,
		    "the project's sandbox profile %s widens the sandbox, and "
		    "the project is not trusted; read it, then pass --trust",
		    p->name);
	return 0;
}

int
profile_load(struct profile *p, const struct jail_spec *spec, char **err)
{
	const cJSON *required = config_required("sandbox.profile");
	const char *pin = required ? required->valuestring : "off";
	const char *name =
	    spec->profile ? spec->profile : config_str("sandbox.profile");
	enum base base = base_named(name), bound = base_named(pin);

	*p = (struct profile){ .name =
		                   xstrdup(base < BASES ? bases[base] : name),
		.base = base,
		.offline = base >= READ_ONLY,
		.fixed = bound != OFF || base > PROJECT };
	if (base == BASES && read_custom(p, spec, str_eq(name, pin), err) < 0)
		return -EINVAL;
	/* A subagent in a worktree can still see the parent's checkout. */
	if (spec->parent)
		strv_extend(&p->deny, &spec->parent->profile.deny);
	if (!str_eq(name, pin) && (bound == BASES || exceeds(p, bound)))
		return fail(err,
		    "the sandbox profile %s allows more than %s, which the "
		    "administrator requires",
		    name, pin);
	return 0;
}

void
profile_free(struct profile *p)
{
	free(p->name);
	cJSON_Delete(p->table);
	strv_free(&p->read_only);
	strv_free(&p->read_write);
	strv_free(&p->deny);
	strv_free(&p->domains);
}

bool
profile_uses_allowlist(const struct profile *p)
{
	return p->base == PROJECT || p->base == STRICT;
}
