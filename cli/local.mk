noinst_LTLIBRARIES += cli/libcli.la
cli_libcli_la_SOURCES = \
	cli/command.c cli/command.h \
	cli/report.c cli/report.h

bin_PROGRAMS += cli/gpupod
cli_gpupod_SOURCES = \
	cli/check.c \
	cli/exec.c \
	cli/main.c \
	cli/node_options.c cli/node_options.h \
	cli/plan.c \
	cli/plan_report.c cli/plan_report.h \
	common/launch/svg.c common/launch/svg.h \
	cli/inspect/topo.c
cli_gpupod_LDADD = cli/libcli.la common/libnode.la

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = cli/completion/gpupod

include cli/capture/local.mk
include cli/config/local.mk
include cli/nccl/local.mk
include cli/verify/local.mk
