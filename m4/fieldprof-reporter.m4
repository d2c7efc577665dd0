# What the reporter needs. It loads libunwind and libcurl at run time, and only their headers count.
AC_DEFUN([FIELDPROF_REPORTER], [
PKG_CHECK_MODULES([PROTOBUF_C], [libprotobuf-c])
PKG_CHECK_MODULES([REPORTER_HEADERS], [libunwind-generic libcurl libzstd libxxhash jansson])
])
