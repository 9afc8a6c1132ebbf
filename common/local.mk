# What slurmctld may load: plumbing and the configuration, with no hwloc or verbs.
base_sources = \
	common/base/array.h \
	common/base/clock.h \
	common/base/error.c common/base/error.h \
	common/base/file.c common/base/file.h \
	common/base/hash.c common/base/hash.h \
	common/base/ini.c common/base/ini.h \
	common/base/pool.c common/base/pool.h \
	common/base/settings.c common/base/settings.h \
	common/base/status.h \
	common/base/strings.c common/base/strings.h \
	common/base/text.c common/base/text.h \
	common/base/vars.c common/base/vars.h \
	common/base/words.c common/base/words.h \
	common/config/config.c common/config/config.h \
	common/config/launchers.c common/config/launchers.h \
	common/config/node_name.c common/config/node_name.h \
	common/config/options.c common/config/options.h \
	common/config/step_setup.h

# The rest of the library.
node_sources = \
	common/base/cpulist.c common/base/cpulist.h \
	common/config/plugstack.c common/config/plugstack.h \
	common/follow/candidate.c common/follow/candidate.h \
	common/follow/follower.c common/follow/follower.h \
	common/follow/open_mpi.c common/follow/open_mpi.h \
	common/follow/placed.c common/follow/placed.h \
	common/follow/programs.c common/follow/programs.h \
	common/follow/tasks.c common/follow/tasks.h \
	common/follow/workers.c common/follow/workers.h \
	common/launch/bind.c common/launch/bind.h \
	common/launch/exports.c common/launch/exports.h \
	common/launch/gpupod_check.c \
	common/launch/gpupod_config.c \
	common/launch/gpupod_follow.c \
	common/launch/gpupod_node.c \
	common/launch/gpupod_paths.c \
	common/launch/gpupod_plan.c \
	common/launch/gpupod_step.c \
	common/launch/gpupod_task.c \
	common/launch/gpupod_watch.c \
	common/launch/handles.c common/launch/handles.h \
	common/launch/profile_variables.c common/launch/profile_variables.h \
	common/launch/svg.c common/launch/svg.h \
	common/launch/ucx.c common/launch/ucx.h \
	common/nccl/device_list.c common/nccl/device_list.h \
	common/nccl/harm.c common/nccl/harm.h \
	common/nccl/model.h \
	common/nccl/model_network.c \
	common/nccl/model_routes.c \
	common/nccl/multi_node_nvlink.c common/nccl/multi_node_nvlink.h \
	common/nccl/settings.c common/nccl/settings.h \
	common/node/capture/copy.c common/node/capture/copy.h \
	common/node/capture/filters.c common/node/capture/filters.h \
	common/node/capture/folder.c common/node/capture/folder.h \
	common/node/capture/write.c common/node/capture/write.h \
	common/node/driver.c common/node/driver.h \
	common/node/exported.c common/node/exported.h \
	common/node/nccl_conf.c common/node/nccl_conf.h \
	common/node/node.c common/node/node.h \
	common/node/open.c common/node/open.h \
	common/node/out_of_service.c common/node/out_of_service.h \
	common/node/pairing.c common/node/pairing.h \
	common/node/user.c common/node/user.h \
	common/node/visible.c common/node/visible.h \
	common/os/cache.c common/os/cache.h \
	common/os/cgroup.c common/os/cgroup.h \
	common/os/child.c common/os/child.h \
	common/os/detach.c common/os/detach.h \
	common/os/exec_events.c common/os/exec_events.h \
	common/os/library.c common/os/library.h \
	common/os/once.c common/os/once.h \
	common/os/process.c common/os/process.h \
	common/os/stalls.c common/os/stalls.h \
	common/os/sysroot.c common/os/sysroot.h \
	common/os/task_stalls.c common/os/task_stalls.h \
	common/plan/allocation.h \
	common/plan/cores.c common/plan/cores.h \
	common/plan/plan.c common/plan/plan.h \
	common/plan/reassign.c \
	common/plan/step.h \
	common/plan/workers.c common/plan/workers.h \
	common/profile/env_script.c common/profile/env_script.h \
	common/profile/gpu_models.c common/profile/gpu_models.h \
	common/profile/load.c common/profile/load.h \
	common/profile/match.c common/profile/match.h \
	common/profile/placeholders.c common/profile/placeholders.h \
	common/profile/profile.h \
	common/profile/reader.c common/profile/reader.h \
	common/profile/vendor_script.c common/profile/vendor_script.h \
	common/topology/data_direct.c common/topology/data_direct.h \
	common/topology/discover.c common/topology/discover.h \
	common/topology/discover_sparse.c \
	common/topology/from_hwloc.h \
	common/topology/from_hwloc_cores.c \
	common/topology/from_hwloc_devices.c \
	common/topology/front_end.c common/topology/front_end.h \
	common/topology/machine.c common/topology/machine.h \
	common/topology/nccl_place.c common/topology/nccl_place.h \
	common/topology/nccl_topology.c common/topology/nccl_topology.h \
	common/topology/netdevs.c common/topology/netdevs.h \
	common/topology/pci.c common/topology/pci.h \
	common/topology/port_kinds.c common/topology/port_kinds.h \
	common/topology/ports.c common/topology/ports.h \
	common/topology/ports_read.c \
	common/topology/rails.h \
	common/topology/rails_choose.c \
	common/topology/rails_eligible.c common/topology/rails_eligible.h \
	common/topology/rails_share.c \
	common/watch/baseline.c common/watch/baseline.h \
	common/watch/changes.h \
	common/watch/changes_gpus.c \
	common/watch/changes_links.c \
	common/watch/history.h \
	common/watch/history_file.c \
	common/watch/history_line.c \
	common/watch/lines.c common/watch/lines.h \
	common/watch/sample.c common/watch/sample.h \
	common/watch/task_notes.c common/watch/task_notes.h
node_libs = $(HWLOC_LIBS) $(JSON_LIBS) $(EXPAT_LIBS) $(MNL_LIBS) -ldl -lpthread

include common/health/local.mk

noinst_LTLIBRARIES += common/libbase.la common/libcpulist.la common/libnode.la
common_libbase_la_SOURCES = $(base_sources)
common_libbase_la_LIBADD = $(INIH_LIBS)
# For the library's callers: the plumbing that needs hwloc.
common_libcpulist_la_SOURCES = common/base/cpulist.c
common_libcpulist_la_LIBADD = $(HWLOC_LIBS)
common_libnode_la_SOURCES = $(node_sources)
common_libnode_la_LIBADD = common/libbase.la $(node_libs)

# Bound at once, or each forked task and child would look its symbols up again.
lib_LTLIBRARIES = common/libgpupod.la
common_libgpupod_la_SOURCES =
common_libgpupod_la_LIBADD = common/libnode.la
common_libgpupod_la_LDFLAGS = $(AM_LDFLAGS) -no-undefined -version-info 0:0:0 -Wl,-z,now \
	-Wl,--version-script=$(srcdir)/common/libgpupod.map
EXTRA_common_libgpupod_la_DEPENDENCIES = common/libgpupod.map
EXTRA_DIST += common/libgpupod.map

include_HEADERS = common/include/gpupod.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = common/gpupod.pc

exampledir = $(pkgdatadir)/examples
dist_example_DATA = common/examples/plan.c
