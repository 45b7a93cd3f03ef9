# One non-recursive build. Each folder lists its own files and tests in its local.am.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include -I$(top_srcdir)/src \
	-DSYSCONFDIR='"$(sysconfdir)"' -DSBINDIR='"$(sbindir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	$(UV_CFLAGS) $(MUNGE_CFLAGS) $(CRYPTO_CFLAGS) $(SQLITE_CFLAGS) $(JANSSON_CFLAGS) \
	$(MICROHTTPD_CFLAGS) $(ZLIB_CFLAGS)
WARNING_CFLAGS = -Wall -Wextra -Wconversion $(WERROR_CFLAGS)
AM_CFLAGS = -std=c11 $(WARNING_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = $(SANITIZER_FLAGS)
TEST_CFLAGS = -std=c11 -Wall $(SANITIZER_FLAGS) $(CRITERION_CFLAGS) -I$(top_srcdir)/test \
	-DSOURCE_DIR='"$(abs_top_srcdir)"' -DSHARED_DIR='"$(abs_top_srcdir)/../shared"'

ARFLAGS = cr

bin_PROGRAMS =
sbin_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LIBRARIES =
dist_man_MANS =
TESTS =
EXTRA_DIST =
CLEANFILES =
INSTALL_HOOKS =
UNINSTALL_HOOKS =

include src/base/local.am
include src/core/local.am
include src/wiki/local.am
include src/config/local.am
include src/store/local.am
include src/link/local.am
include src/replay/local.am
include src/wikisched/local.am
include src/wikibridge/local.am
include src/cli/local.am
include src/cli/web/local.am
include src/wikisim/local.am
include test/unit/core/local.am
include test/golden/local.am
include test/bench/local.am
include test/fuzz/local.am
include contrib/local.am

install-exec-hook: $(INSTALL_HOOKS)
uninstall-hook: $(UNINSTALL_HOOKS)
