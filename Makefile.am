ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/common/include -I$(top_builddir) \
	-DGP_DATA_DIR='"$(pkgdatadir)"' -DGP_LIBEXEC_DIR='"$(pkglibexecdir)"' \
	-DGP_PROFILE_DIR='"$(profiledir)"' -DGP_SITE_PROFILE_DIR='"$(sysconfdir)/gpupod/profiles"' \
	-DGP_SLURM_CONF_DIR='"$(slurmconfdir)"' -DGP_SBIN_DIR='"$(sbindir)"' \
	$(SLURM_CFLAGS) $(HWLOC_CFLAGS) $(VERBS_CFLAGS) $(INIH_CFLAGS) $(JSON_CFLAGS) \
	$(EXPAT_CFLAGS) $(MNL_CFLAGS) $(ZLIB_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wconversion $(WERROR_CFLAGS) -fstack-protector-strong
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,relro

# A plugin also passes -export-symbols-regex, so that Slurm sees its entry points alone.
PLUGIN_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

bin_PROGRAMS =
sbin_PROGRAMS =
pkglibexec_PROGRAMS =
noinst_LTLIBRARIES =
slurmplugin_LTLIBRARIES =
EXTRA_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = README.md

include common/local.mk
include cluster/local.mk
include job_submit/local.mk
include spank/local.mk
include cli/local.mk
include conf/local.mk
include docs/local.mk
include tests/local.mk

# Slurm loads the .so files directly, and the library has pkg-config, so libtool's archives go.
install-data-hook:
	rm -f $(addprefix "$(DESTDIR)$(slurmplugindir)"/,$(notdir $(slurmplugin_LTLIBRARIES)))

install-exec-hook:
	rm -f "$(DESTDIR)$(libdir)/libgpupod.la"

uninstall-hook:
	rm -f "$(DESTDIR)$(libdir)"/libgpupod.so*
	rm -f $(addprefix "$(DESTDIR)$(slurmplugindir)"/,$(notdir $(slurmplugin_LTLIBRARIES:.la=.so)))
