# GP_RPATH: has libgpupod's callers find it outside the system's own folders. libtool leaves out
# /usr/local/lib, where a new library is found only after ldconfig, and on some systems never.
# Sets LIBRARY_RPATH, which is the same for make and for pkg-config.
AC_DEFUN([GP_RPATH], [
gp_libdir=$(
  test "$prefix" != NONE || prefix=$ac_default_prefix
  test "$exec_prefix" != NONE || exec_prefix=$prefix
  eval echo "$libdir")
gp_multiarch=$($CC -print-multiarch 2>/dev/null)
gp_libdir=${gp_libdir#/usr}
AS_CASE([$gp_libdir],
  [/lib|/lib64|"/lib/$gp_multiarch"], [LIBRARY_RPATH=],
  [LIBRARY_RPATH='-Wl,-rpath,${libdir}'])
AC_SUBST([LIBRARY_RPATH])
])
