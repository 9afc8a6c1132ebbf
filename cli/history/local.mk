pkglibexec_PROGRAMS += cli/history/gpupod-report
cli_history_gpupod_report_SOURCES = \
	cli/history/entry.c cli/history/entry.h \
	cli/history/faults.c cli/history/faults.h \
	cli/history/files.c cli/history/files.h \
	cli/history/job.c cli/history/job.h \
	cli/history/main.c \
	cli/history/memory.c cli/history/memory.h \
	cli/history/outliers.c cli/history/outliers.h \
	cli/history/print.h cli/history/print_json.c cli/history/print_text.c \
	cli/history/query.c cli/history/query.h \
	cli/history/remarks.c cli/history/remarks.h \
	cli/history/scan.c cli/history/scan.h
cli_history_gpupod_report_LDADD = cli/libcli.la common/libnode.la $(ZLIB_LIBS)
