# GP_SLURM: finds Slurm's public headers and libslurm, and chooses the plugin folder.
# Sets SLURM_CFLAGS, SLURM_LIBS, slurmplugindir and slurmconfdir.
AC_DEFUN([GP_SLURM], [
AC_ARG_WITH([slurm],
  [AS_HELP_STRING([--with-slurm=PREFIX], [where Slurm is installed, if not with the system])])
AS_CASE([$with_slurm], [""|yes], [], [no], [AC_MSG_ERROR([gpupod cannot be built without Slurm])], [
  SLURM_CFLAGS="-isystem $with_slurm/include"
  for dir in "$with_slurm/lib64" "$with_slurm/lib"; do
    AS_IF([test -e "$dir/libslurm.so"], [SLURM_LIBS="-L$dir -Wl,-rpath,$dir"])
  done])
SLURM_LIBS="$SLURM_LIBS -lslurm"

gp_saved_CPPFLAGS=$CPPFLAGS gp_saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $SLURM_CFLAGS" LIBS="$LIBS $SLURM_LIBS"
AC_MSG_CHECKING([for Slurm 22.05 or later])
AC_LINK_IFELSE([AC_LANG_PROGRAM([[
#include <slurm/slurm.h>
#include <slurm/spank.h>
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(22, 5, 0)
#error too old
#endif
]], [[return slurm_api_version() == 0;]])], [AC_MSG_RESULT([yes])], [
  AC_MSG_RESULT([no])
  AC_MSG_ERROR([install libslurm-dev or slurm-devel (22.05 or later), or give --with-slurm=PREFIX])])
CPPFLAGS=$gp_saved_CPPFLAGS LIBS=$gp_saved_LIBS
AC_SUBST([SLURM_CFLAGS])
AC_SUBST([SLURM_LIBS])

AC_ARG_WITH([slurm-plugindir],
  [AS_HELP_STRING([--with-slurm-plugindir=DIR], [where the plugins go @<:@PREFIX/lib/slurm@:>@])],
  [slurmplugindir=$withval], [slurmplugindir='${exec_prefix}/lib/slurm'])
AC_SUBST([slurmplugindir])

AC_ARG_WITH([slurm-confdir],
  [AS_HELP_STRING([--with-slurm-confdir=DIR],
    [where slurm.conf is when SLURM_CONF is unset @<:@/etc/slurm@:>@])],
  [slurmconfdir=$withval], [slurmconfdir=/etc/slurm])
AC_SUBST([slurmconfdir])
])
