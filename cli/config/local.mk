pkglibexec_PROGRAMS += cli/config/gpupod-config
cli_config_gpupod_config_SOURCES = \
	cli/config/draft.c cli/config/draft.h \
	cli/config/main.c \
	cli/config/mismatch.c cli/config/mismatch.h \
	cli/config/node_checks.c cli/config/node_checks.h \
	cli/config/site_checks.c cli/config/site_checks.h
cli_config_gpupod_config_LDADD = cli/libcli.la cluster/libcluster.la common/libnode.la $(SLURM_LIBS)
