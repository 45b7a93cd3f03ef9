AC_INIT([wikisched], [0.2.0])
AC_CONFIG_SRCDIR([src/base/alloc.c])
AC_CONFIG_AUX_DIR([.build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([UV], [libuv >= 1.40])
PKG_CHECK_MODULES([MUNGE], [munge])
PKG_CHECK_MODULES([CRYPTO], [libcrypto])
PKG_CHECK_MODULES([SQLITE], [sqlite3])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd])
PKG_CHECK_MODULES([ZLIB], [zlib])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h is needed (Debian: uthash-dev)])])

PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])

AC_ARG_WITH([slurm],
  [AS_HELP_STRING([--with-slurm=PREFIX], [build the bridge against the Slurm installed in PREFIX])],
  [], [with_slurm=check])
SLURM_LIBS=-lslurm
AS_CASE([$with_slurm], [/*], [
  SLURM_CFLAGS="-isystem $with_slurm/include"
  for dir in lib lib64; do
    AS_IF([test -e "$with_slurm/$dir/libslurm.so"],
      [SLURM_LIBS="-L$with_slurm/$dir -Wl,-rpath,$with_slurm/$dir -lslurm"])
  done])
have_slurm=no
AS_IF([test "$with_slurm" != no], [
  saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $SLURM_CFLAGS"
  AC_CHECK_HEADER([slurm/slurm.h], [have_slurm=yes])
  CPPFLAGS=$saved_CPPFLAGS
  AS_IF([test "$have_slurm" = no && test "$with_slurm" != check],
    [AC_MSG_ERROR([slurm/slurm.h was not found (Debian: libslurm-dev)])])])
AS_IF([test -x "$with_slurm/bin/scontrol"],
  [AC_DEFINE_UNQUOTED([SCONTROL], ["$with_slurm/bin/scontrol"], [Slurm's own command])])
AC_SUBST([SLURM_CFLAGS])
AC_SUBST([SLURM_LIBS])
AM_CONDITIONAL([HAVE_SLURM], [test "$have_slurm" = yes])

dnl SLURM_VERSION_WITH(VARIABLE, FLAGS): the version in the slurm.h that FLAGS find, as 22.05.8.
AC_DEFUN([SLURM_VERSION_WITH], [
  saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$2 $CPPFLAGS"
  AC_COMPUTE_INT([number], [SLURM_VERSION_NUMBER], [[#include <slurm/slurm.h>]],
    [AC_MSG_ERROR([slurm/slurm.h does not compile with "$2"; see config.log])])
  CPPFLAGS=$saved_CPPFLAGS
  $1=$(printf %d.%02d.%d $((number >> 16)) $((number >> 8 & 255)) $((number & 255)))])

AC_ARG_WITH([slurm-source],
  [AS_HELP_STRING([--with-slurm-source=DIR],
    [build the plugin for the Slurm that was configured in DIR; contrib/slurm-source gets Debian's])],
  [], [with_slurm_source=no])
AS_IF([test "$with_slurm_source" != no], [
  AS_CASE([$with_slurm_source], [yes | ''],
    [AC_MSG_ERROR([--with-slurm-source needs a folder: the one that Slurm was configured in])])
  slurm_build=$(cd "$with_slurm_source" 2>/dev/null && pwd) ||
    AC_MSG_ERROR([--with-slurm-source: there is no folder $with_slurm_source])

  # A build outside the source has the generated headers, and its Makefile names the source.
  slurm_source=$slurm_build
  SLURM_SOURCE_CFLAGS="-isystem $slurm_build"
  AS_IF([test ! -e "$slurm_build/META" && test -e "$slurm_build/Makefile"], [
    slurm_source=$(cd "$slurm_build" && cd "$(sed -n 's/^top_srcdir = //p' Makefile)" && pwd)
    SLURM_SOURCE_CFLAGS="$SLURM_SOURCE_CFLAGS -isystem $slurm_source"])
  AS_IF([test ! -e "$slurm_source/src/slurmctld/slurmctld.h"],
    [AC_MSG_ERROR([$slurm_build is neither Slurm's source nor a build of it: src/slurmctld/slurmctld.h is missing])])
  for header in config.h slurm/slurm_version.h; do
    AS_IF([test ! -e "$slurm_build/$header"],
      [AC_MSG_ERROR([the Slurm in $slurm_build is not configured: $header is missing.
Run its configure with the options that your slurmctld was built with.])])
  done
  AS_IF([test "$have_slurm" = no],
    [AC_MSG_ERROR([the plugin needs the bridge, and so libslurm (Debian: libslurm-dev; or give --with-slurm=PREFIX)])])

  AC_MSG_CHECKING([the version of Slurm's source])
  SLURM_VERSION_WITH([configured_version], [$SLURM_SOURCE_CFLAGS])
  SLURM_VERSION_WITH([library_version], [$SLURM_CFLAGS])
  source_version=$(awk '/^ *(Major|Minor|Micro):/ { printf "%s%d", dot, $NF; dot = "." }' \
    "$slurm_source/META" | sed 's/\.\(.\)\./.0\1./')
  AC_MSG_RESULT([$source_version])
  AS_IF([test "$source_version" != "$configured_version"],
    [AC_MSG_ERROR([$slurm_build was configured for Slurm $configured_version, but its source is now $source_version.
Run its configure again.])])
  AS_IF([test "$source_version" != "$library_version"],
    [AC_MSG_ERROR([$slurm_build is Slurm $source_version, but the bridge would link libslurm $library_version.
Both must be the version that slurmctld runs; --with-slurm=PREFIX chooses another libslurm.])])])
AC_SUBST([SLURM_SOURCE_CFLAGS])
AM_CONDITIONAL([HAVE_SLURM_SOURCE], [test "$with_slurm_source" != no])

AC_ARG_WITH([slurm-plugin-dir],
  [AS_HELP_STRING([--with-slurm-plugin-dir=DIR],
    [install the plugin in DIR; with Slurm's own folder, slurm.conf needs no PluginDir @<:@LIBDIR/wikisched@:>@])],
  [AS_CASE([$withval], [/* | '$'*], [slurmplugindir=$withval],
    [AC_MSG_ERROR([--with-slurm-plugin-dir needs an absolute path, not "$withval"])])],
  [slurmplugindir='${libdir}/wikisched'])
AC_SUBST([slurmplugindir])

AC_ARG_WITH([d3],
  [AS_HELP_STRING([--with-d3=FILE], [build the web page with this d3.min.js, of D3 5 @<:@Debian's@:>@])],
  [], [with_d3=check])
AS_CASE([$with_d3], [no], [D3_FILE=], [yes | check], [D3_FILE=/usr/share/nodejs/d3/dist/d3.min.js],
  [/*], [D3_FILE=$with_d3], [D3_FILE=$PWD/$with_d3])
AS_IF([test -n "$D3_FILE" && ! grep -qs '^// .*d3js.org v5\.' "$D3_FILE"], [
  AS_IF([test "$with_d3" != check],
    [AC_MSG_ERROR([--with-d3: $D3_FILE is missing, or is not the d3.min.js of D3 5 (Debian: node-d3)])])
  D3_FILE=])
AC_SUBST([D3_FILE])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings in src/ as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build the programs and the plugin with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
  [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test "$have_slurm" = no], [AC_MSG_WARN([no libslurm: the bridge and the plugin will not be built])],
  [test "$with_slurm_source" = no],
  [AC_MSG_WARN([no --with-slurm-source: the plugin will not be built; shadow mode does not need it])])
AS_IF([test -z "$D3_FILE"], [AC_MSG_WARN([no D3 5 (Debian: node-d3; or give --with-d3=FILE): wikiquery web will not work])])
AS_IF([test "$have_criterion" = no], [AC_MSG_WARN([no Criterion: the unit tests will not be built])])
