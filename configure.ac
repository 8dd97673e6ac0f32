AC_INIT([bulkhead], [0.1.0])
AC_CONFIG_SRCDIR([lib/frame.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])
# The programs spend their time in the kernel, so they are built for size.
: "${CFLAGS=-g -Os}"
AC_PROG_CC
AC_MSG_CHECKING([for GCC 16, or a Clang with C23])
saved=$CFLAGS
CFLAGS="$CFLAGS -std=gnu23"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <stdckdint.h>
#ifndef __clang__
static_assert(__GNUC__ >= 16);
#endif
static_assert(__STDC_VERSION__ >= 202311L);
]])], [AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])
	AC_MSG_ERROR([$CC is too old: install GCC 16 (Debian's gcc-16), and name it with CC=])])
CFLAGS=$saved
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S

m4_ifndef([PKG_PROG_PKG_CONFIG],
	[m4_fatal([pkg.m4 is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG

AM_CONDITIONAL([LINUX], [expr "$host_os" : linux >/dev/null])
AM_CONDITIONAL([MACOS], [expr "$host_os" : darwin >/dev/null])

dnl BH_MODULE(VARIABLE, pkg-config module, Debian package)
AC_DEFUN([BH_MODULE], [PKG_CHECK_MODULES([$1], [$2],
	[DEP_CPPFLAGS="$DEP_CPPFLAGS $[]$1_CFLAGS"], [missing="$missing $3"])])
dnl BH_HEADER(VARIABLE, header, linker flags, Debian package)
AC_DEFUN([BH_HEADER], [AC_CHECK_HEADER([$2],
	[AC_SUBST([$1_LIBS], ["$3"])], [missing="$missing $4"], [ ])])

BH_MODULE([CJSON], [libcjson], [libcjson-dev])
BH_MODULE([CURL], [libcurl], [libcurl4-openssl-dev])
BH_MODULE([SQLITE], [sqlite3], [libsqlite3-dev])
BH_MODULE([INIH], [inih], [libinih-dev])
BH_MODULE([NCURSES], [ncursesw], [libncurses-dev])
BH_MODULE([MD4C], [md4c], [libmd4c-dev])
BH_MODULE([YAML], [yaml-0.1], [libyaml-dev])
BH_MODULE([GUMBO], [gumbo], [libgumbo-dev])
BH_MODULE([ZLIB], [zlib], [zlib1g-dev])
BH_HEADER([WSLAY], [wslay/wslay.h], [-lwslay], [libwslay-dev])
BH_HEADER([CRYPTO], [mbedtls/sha256.h], [-lmbedcrypto], [libmbedtls-dev])
AC_SUBST([TLS_LIBS], ["-lmbedtls -lmbedx509 -lmbedcrypto"])
AM_COND_IF([LINUX], [
	BH_MODULE([SECCOMP], [libseccomp], [libseccomp-dev])
])
AS_IF([test -n "$missing"],
	[AC_MSG_ERROR([install these packages (Debian's names):$missing])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [cmocka=yes], [cmocka=no])
AM_CONDITIONAL([UNIT_TESTS], [test $cmocka = yes])

# Other people's headers are not ours to warn about, and their feature macros
# would narrow _GNU_SOURCE.
DEP_CPPFLAGS=$(echo " $DEP_CPPFLAGS" |
	sed 's/ -D[[^ ]]*//g; s/ -I/ -isystem /g')
AC_SUBST([DEP_CPPFLAGS])

dnl BH_PROBE(VARIABLE, flags): keep each flag that the toolchain accepts.
AC_DEFUN([BH_PROBE], [for flag in m4_normalize([$2]); do
	AC_MSG_CHECKING([whether $CC accepts $flag])
	saved=$CFLAGS
	CFLAGS="$CFLAGS -Werror $[]$1 $flag"
	AC_LINK_IFELSE([AC_LANG_SOURCE([int main(void) { return 0; }])],
		[$1="$[]$1 $flag"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	CFLAGS=$saved
done
AC_SUBST([$1])])

HARDEN_CFLAGS="-std=gnu23 -Wall -Wextra -Wshadow -Wformat=2 -Wvla"
HARDEN_CFLAGS="$HARDEN_CFLAGS -Wmissing-prototypes -Wimplicit-fallthrough"
# Rows of tables leave their last members out.
HARDEN_CFLAGS="$HARDEN_CFLAGS -Wno-missing-field-initializers"
BH_PROBE([HARDEN_CFLAGS], [-fstack-protector-strong -fstack-clash-protection
	-ftrivial-auto-var-init=zero -fzero-init-padding-bits=all
	-fPIE -ffunction-sections -fdata-sections])
# -Os would copy a long request inline, which libc does faster.
BH_PROBE([HARDEN_CFLAGS], [-mstringop-strategy=libcall])
BH_PROBE([HARDEN_LDFLAGS], [-pie -Wl,-z,relro,-z,now,-z,noexecstack
	-Wl,--as-needed -Wl,--gc-sections])
# Only a sanitizer unwinds the stack; a debugger has the tables of -g.
AS_CASE([$CFLAGS], [*-fsanitize=*], [], [BH_PROBE([HARDEN_CFLAGS],
	[-fno-asynchronous-unwind-tables -fno-unwind-tables -fno-plt])])
# A linker may pack relocations that the loader cannot read, so this one is run.
AC_MSG_CHECKING([whether packed relocations work])
saved=$CFLAGS
CFLAGS="$CFLAGS $HARDEN_CFLAGS $HARDEN_LDFLAGS"
CFLAGS="$CFLAGS -Wl,--fatal-warnings,-z,pack-relative-relocs"
AC_RUN_IFELSE([AC_LANG_PROGRAM([const char *volatile s = "";], [return *s;])],
	[packed=yes], [packed=no], [packed=no])
CFLAGS=$saved
AC_MSG_RESULT([$packed])
AS_IF([test $packed = yes],
	[HARDEN_LDFLAGS="$HARDEN_LDFLAGS -Wl,-z,pack-relative-relocs"])
AS_CASE([" $CFLAGS $CPPFLAGS "],
	[*FORTIFY_SOURCE*|*-fsanitize=*|*" -O0 "*], [],
	[*" -O"*],
	[DEP_CPPFLAGS="$DEP_CPPFLAGS -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3"])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [HARDEN_CFLAGS="$HARDEN_CFLAGS -Werror"])

AC_CONFIG_HEADERS([build-config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
