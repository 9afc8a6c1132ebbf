pkglibexec_PROGRAMS += cli/config/gpupod-config
cli_config_gpupod_config_SOURCES = \
	cli/config/cluster.c cli/config/cluster.h \
	cli/config/draft.c cli/config/draft.h \
	cli/config/main.c \
	cli/config/mismatch.c cli/config/mismatch.h \
	cli/config/node_checks.c cli/config/node_checks.h \
	job_submit/hosts.c job_submit/hosts.h
# Flags of its own give it its own object of hosts.c, which the plugin builds with libtool.
cli_config_gpupod_config_CFLAGS = $(AM_CFLAGS)
cli_config_gpupod_config_LDADD = cli/libcli.la common/libnode.la $(SLURM_LIBS)
