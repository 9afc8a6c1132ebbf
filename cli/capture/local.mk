cli_gpupod_SOURCES += \
	cli/capture/capture.c \
	cli/capture/digests.c \
	cli/capture/facts.h \
	cli/capture/files.c cli/capture/files.h \
	cli/capture/filters.c cli/capture/filters.h \
	cli/capture/folder.c cli/capture/folder.h \
	cli/capture/recording.c
