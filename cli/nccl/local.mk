if HAVE_NCCL
pkglibexec_PROGRAMS += cli/nccl/gpupod-allreduce
cli_nccl_gpupod_allreduce_SOURCES = \
	cli/nccl/log.c cli/nccl/log.h \
	cli/nccl/main.c \
	cli/nccl/protocol.h \
	cli/nccl/reduce.c cli/nccl/reduce.h \
	cli/verify/wire.c cli/verify/wire.h
cli_nccl_gpupod_allreduce_CPPFLAGS = $(AM_CPPFLAGS) $(NCCL_CFLAGS)
cli_nccl_gpupod_allreduce_LDADD = common/libbase.la $(NCCL_LIBS)
endif
