AC_INIT([wikisched], [0.1.0])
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
AC_SUBST([SLURM_CFLAGS])
AC_SUBST([SLURM_LIBS])
AM_CONDITIONAL([HAVE_SLURM], [test "$have_slurm" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings in src/ as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build the programs with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
  [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test "$have_slurm" = no], [AC_MSG_WARN([no libslurm: the bridge and its plugins will not be built])])
AS_IF([test "$have_criterion" = no], [AC_MSG_WARN([no Criterion: the unit tests will not be built])])
