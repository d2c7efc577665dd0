# What the fieldprof program needs.
AC_DEFUN([FIELDPROF_SERVER], [
PKG_CHECK_MODULES([SERVER], [glib-2.0 >= 2.74 libprotobuf-c libmicrohttpd libcurl sqlite3 jansson
  yajl libpcre2-8 gsl libzstd libdeflate zlib liblzma libxxhash libdw libelf])
AC_CHECK_LIB([iberty], [cplus_demangle], [SERVER_LIBS="$SERVER_LIBS -liberty"],
  [AC_MSG_ERROR([libiberty is missing: run scripts/setup, or pass --disable-server])])
AC_PATH_PROG([NPM], [npm], [npm])
])
