sbin_PROGRAMS += cli/monitor/gpupod-monitor
cli_monitor_gpupod_monitor_SOURCES = \
	cli/monitor/drain.c cli/monitor/drain.h \
	cli/monitor/examine.c cli/monitor/examine.h \
	cli/monitor/faults.c cli/monitor/faults.h \
	cli/monitor/main.c \
	cli/monitor/metrics.c cli/monitor/metrics.h \
	cli/monitor/plugstack.c cli/monitor/plugstack.h \
	cli/monitor/pods.c cli/monitor/pods.h \
	cli/monitor/record.c cli/monitor/record.h \
	cli/monitor/run.c cli/monitor/run.h \
	cli/monitor/slurmd.c cli/monitor/slurmd.h
cli_monitor_gpupod_monitor_LDADD = cli/libcli.la cluster/libcluster.la common/libnode.la $(SLURM_LIBS)
