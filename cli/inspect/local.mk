pkglibexec_PROGRAMS += cli/inspect/gpupod-inspect
cli_inspect_gpupod_inspect_SOURCES = \
	cli/inspect/capture.c \
	cli/inspect/commands.h \
	cli/inspect/main.c \
	cli/inspect/topo.c
cli_inspect_gpupod_inspect_LDADD = cli/libcli.la common/libnode.la
