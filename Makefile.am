# One non-recursive build. The build tree has the installed layout (bin/ and
# libexec/bulkhead/), so the monitor finds its children the same way in both.

AM_CPPFLAGS = -I$(top_srcdir) -D_GNU_SOURCE -D_DARWIN_C_SOURCE $(DEP_CPPFLAGS)
AM_CFLAGS = $(HARDEN_CFLAGS)
AM_LDFLAGS = $(HARDEN_LDFLAGS)
ARFLAGS = cr

childdir = $(bindir)/../libexec/bulkhead

bin_PROGRAMS =
child_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES = lib/libbh.a sandbox/libsandbox.a monitor/libcore.a \
	toolexec/libexecutor.a
TESTS =
CLEANFILES =
EXTRA_DIST = docs CHANGELOG.md LICENSE README.md SECURITY.md

sandbox_libsandbox_a_SOURCES =
monitor_libcore_a_SOURCES =
toolexec_libexecutor_a_SOURCES =

# What each kind of program links; the linker drops what it does not use.
BASE_LIBS = lib/libbh.a $(CJSON_LIBS) $(CRYPTO_LIBS)
CONFINED_LIBS = sandbox/libsandbox.a $(BASE_LIBS) $(SECCOMP_LIBS)
EXECUTOR_LIBS = toolexec/libexecutor.a $(CONFINED_LIBS)
CORE_LIBS = monitor/libcore.a $(CONFINED_LIBS) $(SQLITE_LIBS)

include lib/Makemodule.am
include sandbox/Makemodule.am
include monitor/Makemodule.am
include monitor/config/Makemodule.am
include monitor/exec/Makemodule.am
include monitor/policy/Makemodule.am
include monitor/store/Makemodule.am
include monitor/tools/Makemodule.am
include agentd/Makemodule.am
include netproxy/Makemodule.am
include toolexec/Makemodule.am
include toolexec/tools/Makemodule.am
include toolexec/discover/Makemodule.am
include toolexec/mcp/Makemodule.am
include toolexec/web/Makemodule.am
include toolexec/state/Makemodule.am
include toolexec/secrets/Makemodule.am
include frontend/headless/Makemodule.am
include frontend/screen/Makemodule.am
include frontend/manage/Makemodule.am
include contrib/Makemodule.am
include tests/Makemodule.am
