AC_PREREQ([2.69])
AC_INIT([gpupod], [0.1.0])
AC_CONFIG_SRCDIR([common/config/config.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

GP_SLURM
GP_NCCL
GP_RPATH
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.4])
PKG_CHECK_MODULES([VERBS], [libibverbs])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([JSON], [json-c])
PKG_CHECK_MODULES([EXPAT], [expat])
PKG_CHECK_MODULES([MNL], [libmnl])
PKG_CHECK_MODULES([MUNGE], [munge])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat warnings in the source as errors, as CI does])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_CONFIG_FILES([Makefile common/gpupod.pc])
AC_OUTPUT
