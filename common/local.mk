# What slurmctld may load: configuration and plumbing, with no hwloc or verbs.
base_sources = \
	common/base/array.h common/base/clock.h \
	common/config/config.c common/config/config.h common/config/plugstack.c \
	common/base/error.c common/base/error.h \
	common/base/file.c common/base/file.h \
	common/base/ini.c common/base/ini.h \
	common/base/pool.c common/base/pool.h \
	common/base/settings.c common/base/settings.h \
	common/base/text.c common/base/text.h \
	common/base/vars.c common/base/vars.h \
	common/base/words.c common/base/words.h

# The topology library.
node_sources = \
	common/launch/apply.c common/launch/apply.h \
	common/os/cache.c common/os/cache.h \
	common/os/child.c common/os/child.h \
	common/base/cpulist.c common/base/cpulist.h \
	common/topology/discover.c common/topology/discover.h common/topology/discover_sparse.c \
	common/launch/exports.c common/launch/exports.h \
	common/node/exported.c common/node/exported.h \
	common/topology/machine.c common/topology/machine.h \
	common/node/node.c common/node/node.h \
	common/config/options.c common/config/options.h \
	common/topology/pci.c common/topology/pci.h \
	common/plan/plan.c common/plan/plan.h \
	common/plan/cores.c common/plan/cores.h common/plan/allocation.h common/plan/reassign.c \
	common/topology/ports.c common/topology/ports.h \
	common/topology/rails.h common/topology/rails_choose.c common/topology/rails_share.c \
	common/topology/from_hwloc.h common/topology/from_hwloc_cores.c common/topology/from_hwloc_devices.c \
	common/os/sysroot.c common/os/sysroot.h \
	common/node/user.c common/node/user.h \
	common/node/visible.c common/node/visible.h
node_libs = $(HWLOC_LIBS) $(VERBS_LIBS) $(JSON_LIBS) $(EXPAT_LIBS) $(MNL_LIBS)

include common/health/local.mk
include common/profile/local.mk

include_HEADERS = common/include/gpupod.h

exampledir = $(pkgdatadir)/examples
dist_example_DATA = common/examples/plan.c

noinst_LTLIBRARIES += common/libbase.la common/libnode.la
common_libbase_la_SOURCES = $(base_sources)
common_libbase_la_LIBADD = $(INIH_LIBS)
common_libnode_la_SOURCES = $(node_sources)
common_libnode_la_LIBADD = common/libbase.la $(node_libs)
