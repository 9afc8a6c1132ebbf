node_sources += \
	common/health/check/check.c common/health/check/check.h \
	common/health/check/efa.c \
	common/health/device_list.c common/health/device_list.h \
	common/health/check/gpudirect.c \
	common/health/check/gpus.c \
	common/health/check/nvswitch.c \
	common/health/check/pcie.c \
	common/health/check/rail_count.c \
	common/health/check/rails.c \
	common/health/check/roce.c \
	common/health/check/settings.c \
	common/health/check/storage.c \
	common/health/check/tcpx.c \
	common/health/facts.h \
	common/health/findings.c common/health/findings.h \
	common/health/health.c common/health/health.h \
	common/health/read/acs.c common/health/read/acs.h \
	common/health/read/dcb.c \
	common/health/read/driver.c \
	common/health/json.c common/health/json.h \
	common/os/library.c common/os/library.h \
	common/health/read/nvml.c \
	common/health/read/pcie.c common/health/read/pcie.h \
	common/health/read/pcie_layout.c \
	common/health/read/probes.h \
	common/health/read/rdma.c \
	common/health/read/read.c common/health/read/read.h \
	common/health/recording.c common/health/recording.h \
	common/health/read/roce.c \
	common/health/read/storage.c \
	common/health/read/task.c \
	common/health/read/tcpx.c \
	common/health/read/verbs.c \
	common/health/scope.c common/health/scope.h
node_libs += -ldl
