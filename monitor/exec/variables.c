/*
 * variables.c - the allowlist of environment variables.
 *
 * Runs in:   monitor and manage.
 * Distrusts: nobody.
 */

#include "monitor/exec/variables.h"

#include "lib/credential.h"
#include "lib/glob.h"

#define NUMBER_LENGTH_MAX 11 /* a longer one may be an account or a key */

/* Globs that ignore case, separated by spaces. */
static const char known_names[] =
    /* The login session */
    "PATH HOME USER LOGNAME SHELL PWD HOSTNAME LANG LANGUAGE LC_* TZ TERM "
    "COLORTERM NO_COLOR FORCE_COLOR CLICOLOR* TMPDIR EDITOR VISUAL PAGER CI "
    "XDG_*_HOME XDG_*_DIRS *_PROXY SOURCE_DATE_EPOCH *SAN_OPTIONS "
    /* C, C++ and their build systems */
    "CC CXX CPP FC AR AS LD NM RANLIB STRIP OBJCOPY *FLAGS LIBS LDLIBS ARCH "
    "CROSS_COMPILE CPATH *_INCLUDE_PATH *LIBRARY_PATH PKG_CONFIG* CMAKE_* "
    "CTEST_* NINJA_STATUS CCACHE_* VCPKG_DEFAULT_* CONAN_DEFAULT_* SDKROOT "
    "DEB_BUILD_* MACOSX_DEPLOYMENT_TARGET CUDA_* OMP_* NIX_CFLAGS_* "
    "NIX_LDFLAGS* NIX_CC* NIX_BINTOOLS* NIX_HARDENING_ENABLE NIX_PATH "
    /* git */
    "GIT_AUTHOR_* GIT_COMMITTER_* EMAIL GIT_SSH GIT_SSH_COMMAND "
    "GIT_SSH_VARIANT GIT_CONFIG_PARAMETERS GIT_DEFAULT_* GIT_LFS_* "
    /* Python */
    "PYTHON* PIP_* PIPENV_* UV_* VIRTUAL_ENV* PYENV_* PYTEST_* TOXENV "
    "CONDA_DEFAULT_ENV CONDA_CHANNELS CONDA_SUBDIR POETRY_VIRTUALENVS_* "
    "POETRY_REPOSITORIES_* DJANGO_SETTINGS_MODULE FLASK_APP FLASK_ENV "
    /* JavaScript */
    "NODE_ENV NODE_OPTIONS NODE_PATH NODE_VERSION NPM_CONFIG_* PNPM_* YARN_* "
    "COREPACK_* NVM_* FNM_* VOLTA_* BUN_CONFIG_* *_MIRROR "
    /* Rust and Go */
    "CARGO_* RUSTC* RUSTDOC* RUSTUP_* RUST_* GOPROXY GOPRIVATE GONOPROXY "
    "GONOSUMDB GOSUMDB GOINSECURE GOVCS GOOS GOARCH GOAMD64 GOARM* GOENV "
    "GO111MODULE GODEBUG GOEXPERIMENT GOTOOLCHAIN GOWORK GOMEMLIMIT CGO_* "
    /* The JVM */
    "JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS JAVA_VERSION "
    "CLASSPATH MAVEN_OPTS MAVEN_ARGS MAVEN_CONFIG MVNW_REPOURL GRADLE_OPTS "
    "SBT_OPTS ANT_OPTS SDKMAN_* JENV_* "
    /* Other languages and version managers */
    "RUBYOPT RUBYLIB RBENV_* RAILS_ENV RACK_ENV BUNDLE_GEMFILE BUNDLE_PATH "
    "BUNDLE_WITH BUNDLE_WITHOUT BUNDLE_MIRROR__* PERL5LIB PERL5OPT PERL_M?_OPT "
    "MIX_ENV LUA_PATH LUA_CPATH DOTNET_CLI_* DOTNET_ROLL_FORWARD "
    "ASDF_*_VERSION MISE_*_VERSION MISE_ENV";

static const char session_names[] =
    "_* OLDPWD PS[0-4] PROMPT* HIST* LS_COLORS LSCOLORS LESS* MANPAGER MAIL "
    "BASH_* ZSH* P9K_* STARSHIP_* ATUIN_* FZF_* DIRENV_* XDG_* DISPLAY "
    "WAYLAND_* DBUS_* DESKTOP_* SESSION_MANAGER GDM* GNOME_* GTK* GDK_* GIO_* "
    "GJS_* KDE_* QT_* XMODIFIERS XCURSOR_* *_IM_MODULE IM_CONFIG_* SYSTEMD_* "
    "INVOCATION_ID JOURNAL_STREAM MEMORY_PRESSURE_* MOTD_* TERM* COLORFGBG "
    "TMUX* STY WINDOW* KITTY_* ITERM_* WEZTERM_* ALACRITTY_* GHOSTTY_* VTE_* "
    "KONSOLE_* ZELLIJ* WT_* WSL* VSCODE_* XPC_* COMMAND_MODE SECURITYSESSIONID "
    "SSH_CLIENT SSH_CONNECTION SUDO_* USERNAME BROWSER DEBUGINFOD_URLS GROK_* "
    "BULKHEAD_*";

static bool
is_listed(struct strv *globs, const char *source, const char *name)
{
	if (!globs->count)
		strv_split(globs, source, " ");
	strv_each (glob, globs)
		if (glob_text(glob, name, GLOB_FOLD))
			return true;
	return false;
}

bool
variable_is_known(const char *name)
{
	static struct strv globs;

	return is_listed(&globs, known_names, name);
}

bool
variable_is_session_state(const char *name)
{
	static struct strv globs;

	return is_listed(&globs, session_names, name);
}

bool
variable_is_plain(const char *value)
{
	scoped_strv struct strv paths = {};
	size_t length = strspn(value, "0123456789.-");

	if ((!value[length] && length <= NUMBER_LENGTH_MAX) ||
	    credential_is_boolean(value))
		return true;
	strv_split(&paths, value, ":");
	strv_each (path, &paths)
		if (!str_eq(path, ".") &&
		    (!credential_is_path(path) ||
		        (strpbrk(path, " =?\n") && access(path, F_OK) < 0)))
			return false;
	return true;
}
