noinst_LTLIBRARIES += cli/libcli.la
cli_libcli_la_SOURCES = \
	cli/command.c cli/command.h \
	cli/node_options.c cli/node_options.h \
	cli/report.c cli/report.h \
	cli/save.c cli/save.h

# It reaches a node only through libgpupod.
bin_PROGRAMS += cli/gpupod
cli_gpupod_SOURCES = \
	cli/check.c \
	cli/commands.h \
	cli/exec.c \
	cli/main.c \
	cli/plan.c \
	cli/plan_report.c cli/plan_report.h
cli_gpupod_LDADD = cli/libcli.la common/libbase.la common/libcpulist.la common/libgpupod.la $(JSON_LIBS)
cli_gpupod_LDFLAGS = $(AM_LDFLAGS) $(LIBRARY_RPATH)

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = cli/completion/gpupod

include cli/inspect/local.mk
include cli/config/local.mk
include cli/history/local.mk
include cli/monitor/local.mk
include cli/nccl/local.mk
include cli/verify/local.mk
