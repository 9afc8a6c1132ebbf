# The checks, in the order of their findings.
check_sources = \
	common/health/check/gpu_count.c \
	common/health/check/gpu_health.c \
	common/health/check/fabric_manager.c \
	common/health/check/nvlink.c \
	common/health/check/imex.c \
	common/health/check/nic_count.c \
	common/health/check/rdma_port.c \
	common/health/check/rdma_access.c \
	common/health/check/rdma_rate.c \
	common/health/check/rdma_errors.c \
	common/health/check/gpudirect_rdma.c \
	common/health/check/pcie_link.c \
	common/health/check/pcie_acs.c \
	common/health/check/roce_gid.c \
	common/health/check/roce_mtu.c \
	common/health/check/roce_pfc.c \
	common/health/check/gpudirect_storage.c \
	common/health/check/memlock.c \
	common/health/check/efa.c \
	common/health/check/tcpx.c \
	common/health/check/socket_interface.c

BUILT_SOURCES += check_list.h
CLEANFILES += check_list.h
check_list.h: $(srcdir)/common/health/local.mk
	$(AM_V_GEN)printf 'GP_CHECK(%s)\n' $(basename $(notdir $(check_sources))) >$@

node_sources += $(check_sources) \
	common/health/check.c common/health/check.h \
	common/health/device_variables.c common/health/device_variables.h \
	common/health/facts.c common/health/facts.h \
	common/health/findings.c common/health/findings.h \
	common/health/health.c common/health/health.h \
	common/health/json.c common/health/json.h \
	common/health/missing_rails.c common/health/missing_rails.h \
	common/health/nccl_paths.c common/health/nccl_paths.h \
	common/health/nvlink_domain.c common/health/nvlink_domain.h \
	common/health/read/acs.c common/health/read/acs.h \
	common/health/read/board.c common/health/read/board.h \
	common/health/read/counters.c common/health/read/counters.h \
	common/health/read/daemons.c common/health/read/daemons.h \
	common/health/read/dcb.c common/health/read/dcb.h \
	common/health/read/files.c common/health/read/files.h \
	common/health/read/gids.c common/health/read/gids.h \
	common/health/read/imex.c common/health/read/imex.h \
	common/health/read/interfaces.c common/health/read/interfaces.h \
	common/health/read/nccl_layout.c common/health/read/nccl_layout.h \
	common/health/read/nvml.c common/health/read/nvml.h \
	common/health/read/nvml_api.h \
	common/health/read/nvml_ask.c common/health/read/nvml_ask.h \
	common/health/read/nvml_cache.c common/health/read/nvml_cache.h \
	common/health/read/nvml_gpu.c common/health/read/nvml_gpu.h \
	common/health/read/nvml_recording.c common/health/read/nvml_recording.h \
	common/health/read/nvswitch.c common/health/read/nvswitch.h \
	common/health/read/pcie.c common/health/read/pcie.h \
	common/health/read/pcie_layout.c common/health/read/pcie_layout.h \
	common/health/read/ports.c common/health/read/ports.h \
	common/health/read/registration.c common/health/read/registration.h \
	common/health/read/storage.c common/health/read/storage.h \
	common/health/read/uverbs.c common/health/read/uverbs.h \
	common/health/read/verbs.c common/health/read/verbs.h \
	common/health/recording.c common/health/recording.h \
	common/health/scope.c common/health/scope.h \
	common/health/site_items.c common/health/site_items.h
