/*
 * places.c - the paths that profiles are made of.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */

#include "lib/path.h"
#include "monitor/config/config.h"
#include "monitor/exec/parts.h"

/* Relative names are in $GROK_HOME; $NAME counts only if it is set. */
static const char *const lists[PLACES] = {
	[PLACES_SYSTEM] =
	    "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /proc /etc/passwd "
	    "/etc/group /etc/ld.so.cache /etc/localtime /etc/nsswitch.conf "
	    "/etc/gitconfig /etc/gitattributes /etc/alternatives "
	    "/etc/ssl/certs "
	    "/etc/ssl/openssl.cnf /etc/pki/tls/certs /etc/pki/ca-trust "
#ifdef __APPLE__
	    "/System /Library/Developer /Applications/Xcode.app /opt/homebrew "
#endif
	    "$SSL_CERT_FILE $SSL_CERT_DIR $GIT_SSL_CAINFO",
	[PLACES_STRICT] =
	    "/etc /opt /sys /snap /etc/resolv.conf /gnu/store "
	    "/run/current-system "
	    "/var/lib/dpkg /var/lib/gems /var/lib/ghc /var/lib/texmf "
	    "/var/lib/ca-certificates /var/cache/fontconfig",
	[PLACES_PRIVATE] =
	    "bulkhead sessions auth.json mcp_credentials.json config.toml "
	    "managed_config.toml requirements.toml /etc/grok",
	[PLACES_SECRET] =
	    "~/.ssh ~/.gnupg $GNUPGHOME ~/.aws $AWS_SHARED_CREDENTIALS_FILE "
	    "~/.azure ~/.config/gcloud $GOOGLE_APPLICATION_CREDENTIALS ~/.oci "
	    "~/.kube $KUBECONFIG ~/.docker/config.json "
	    "~/.config/containers/auth.json ~/.netrc ~/.git-credentials "
	    "~/.config/git/credentials ~/.config/gh/hosts.yml ~/.config/hub "
	    "~/.config/glab-cli ~/.pypirc ~/.cargo/credentials "
	    "~/.cargo/credentials.toml ~/.gem/credentials ~/.pgpass ~/.my.cnf "
	    "~/.vault-token ~/.terraform.d/credentials.tfrc.json "
	    "~/.config/rclone ~/.config/op ~/.config/sops ~/.password-store "
	    "~/.local/share/keyrings ~/.local/share/kwalletd "
	    "~/Library/Keychains "
	    "~/.cache/huggingface/token ~/.mozilla ~/.config/google-chrome "
	    "~/.config/chromium ~/.Xauthority $XAUTHORITY ~/.bash_history "
	    "~/.zsh_history ~/.grok/auth.json ~/.grok/config.toml "
	    "~/.grok/bulkhead ~/.grok/sessions ~/.codex ~/.claude.json "
	    "~/.claude/.credentials.json ~/.claude/projects ~/.gemini "
	    "~/.config/github-copilot ~/.config/cursor/auth.json "
	    "~/.local/share/opencode/auth.json /run/secrets",
	[PLACES_START_UP] =
	    "~/.profile ~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout "
	    "~/.bash_aliases ~/.zshenv ~/.zprofile ~/.zshrc ~/.zlogin "
	    "~/.config/fish/config.fish ~/.config/fish/conf.d ~/.gitconfig "
	    "~/.config/git/config ~/.claude/settings.json ~/.claude/hooks "
	    "~/.cursor/hooks.json ~/.cursor/mcp.json",
	[PLACES_CACHES] = "~/.cache ~/.npm ~/.cargo ~/.m2 ~/.gradle ~/go/pkg",
};

void
place_add(struct strv *to, const char *base, const char *name)
{
	bool home = name[0] == '~' && (name[1] == '/' || !name[1]);
	scoped_free char *path = home
	    ? path_resolve(config_user_home(), name[1] ? name + 2 : ".")
	    : path_resolve(base, name);

	if (path && !strv_has(to, path))
		strv_add(to, path);
}

bool
place_redirected(const struct strv *trees, const char *base, const char *name)
{
	bool home = str_starts(name, "~/");
	scoped_free char *path = xformat("%s/%s",
	    home               ? config_user_home()
	        : *name == '/' ? ""
	                       : base,
	    name + home);
	scoped_free char *resolved = path_resolve_trusted(trees, path);

	return !resolved;
}

const struct strv *
places(enum place which)
{
	static struct strv made[PLACES];
	struct strv *to = &made[which];
	scoped_strv struct strv names = {};
	size_t count;

	if (to->count)
		return to;
	strv_split(&names, lists[which], " ");
	strv_each (name, &names) {
		const char *value = *name == '$' ? getenv(name + 1) : name;

		if (value && (value == name || (*value == '/' && value[1])) &&
		    !str_starts(value, "/dev/"))
			place_add(to, config_home(), value);
		/* Dot files are often links, which could be replaced. */
		if (which == PLACES_START_UP) {
			scoped_free char *named =
			    path_join(config_user_home(), name + 2);

			if (!strv_has(to, named))
				strv_add(to, named);
		}
	}
	if (which == PLACES_PRIVATE) {
		const struct layer *layers = config_layers(&count);

		for (size_t i = 0; i < count; i++)
			if (layers[i].path && *layers[i].path == '/')
				place_add(to, "/", layers[i].path);
	}
	return to;
}

bool
jail_secret(const char *path)
{
	return paths_holding(places(PLACES_PRIVATE), path) ||
	    paths_holding(places(PLACES_SECRET), path);
}

bool
place_too_wide(const char *dir)
{
	return path_within(config_user_home(), dir);
}
