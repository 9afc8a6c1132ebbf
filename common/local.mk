# What slurmctld may load: configuration and plumbing, with no hwloc or verbs.
base_sources = \
	common/array.h common/clock.h \
	common/config.c common/config.h common/config_node.c \
	common/error.c common/error.h \
	common/file.c common/file.h \
	common/ini.c common/ini.h \
	common/pool.c common/pool.h \
	common/settings.c common/settings.h \
	common/text.c common/text.h \
	common/vars.c common/vars.h \
	common/words.c common/words.h

# The topology library.
node_sources = \
	common/apply.c common/apply.h \
	common/cache.c common/cache.h \
	common/child.c common/child.h \
	common/cpulist.c common/cpulist.h \
	common/discover.c common/discover.h common/discover_sparse.c \
	common/exports.c common/exports.h \
	common/ledger.c common/ledger.h \
	common/machine.c common/machine.h \
	common/node.c common/node.h \
	common/options.c common/options.h \
	common/pci.c common/pci.h \
	common/plan.c common/plan.h \
	common/plan_cores.c common/plan_cores.h common/plan_dealer.h common/plan_trade.c \
	common/ports.c common/ports.h \
	common/rails.h common/rails_choose.c common/rails_share.c \
	common/survey.h common/survey_cores.c common/survey_devices.c \
	common/sysroot.c common/sysroot.h \
	common/user.c common/user.h \
	common/visible.c common/visible.h
node_libs = $(HWLOC_LIBS) $(VERBS_LIBS) $(JSON_LIBS) $(EXPAT_LIBS) $(MNL_LIBS)

include common/health/local.mk
include common/profile/local.mk

noinst_LTLIBRARIES += common/libbase.la common/libnode.la
common_libbase_la_SOURCES = $(base_sources)
common_libbase_la_LIBADD = $(INIH_LIBS)
common_libnode_la_SOURCES = $(node_sources)
common_libnode_la_LIBADD = common/libbase.la $(node_libs)
