# GP_NCCL: finds NCCL and the CUDA runtime, which only the all-reduce program needs.
# Sets NCCL_CFLAGS, NCCL_LIBS and the conditional HAVE_NCCL.
AC_DEFUN([GP_NCCL], [
AC_ARG_WITH([nccl],
  [AS_HELP_STRING([--with-nccl@<:@=PREFIX@:>@],
    [build the all-reduce program of `gpupod verify' @<:@if NCCL is found@:>@])],
  [], [with_nccl=check])
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda=PREFIX], [where the CUDA runtime is, such as /usr/local/cuda])])

for root in "$with_nccl" "$with_cuda"; do
  AS_CASE([$root], [""|yes|no|check], [continue])
  for dir in "$root" "$root/targets/$host_cpu-linux"; do
    AS_IF([test -d "$dir/include"], [NCCL_CFLAGS="$NCCL_CFLAGS -isystem$dir/include"])
  done
  for dir in "$root/lib64" "$root/lib"; do
    AS_IF([test -d "$dir"], [NCCL_LIBS="$NCCL_LIBS -L$dir -Wl,-rpath,$dir"])
  done
done
NCCL_LIBS="$NCCL_LIBS -lnccl -lcudart"

gp_have_nccl=no
AS_IF([test "$with_nccl" != no], [
  gp_saved_CPPFLAGS=$CPPFLAGS gp_saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS $NCCL_CFLAGS" LIBS="$LIBS $NCCL_LIBS"
  AC_MSG_CHECKING([for NCCL 2.13 or later and the CUDA runtime])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <nccl.h>]],
    [[return *ncclGetLastError(0) + cudaSetDevice(0);]])], [gp_have_nccl=yes])
  AC_MSG_RESULT([$gp_have_nccl])
  CPPFLAGS=$gp_saved_CPPFLAGS LIBS=$gp_saved_LIBS
  AS_IF([test "$gp_have_nccl" = no && test "$with_nccl" != check],
    [AC_MSG_ERROR([say where they are with --with-nccl=PREFIX and --with-cuda=PREFIX])])])
AC_SUBST([NCCL_CFLAGS])
AC_SUBST([NCCL_LIBS])
AM_CONDITIONAL([HAVE_NCCL], [test "$gp_have_nccl" = yes])
])
