cli_gpupod_SOURCES += \
	cli/inspect/capture.c \
	cli/capture/digests.c \
	cli/capture/facts.h \
	common/health/capture/copy.c common/health/capture/copy.h \
	common/health/capture/filters.c common/health/capture/filters.h \
	common/health/capture/folder.c common/health/capture/folder.h \
	cli/capture/recording.c
