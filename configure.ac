AC_INIT([fieldprof], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_SRCDIR([proto/fieldprof.proto])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AS
: "${ARFLAGS=cr}" "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
LT_INIT([pic-only])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR
AC_PATH_PROG([PROTOC_C], [protoc-c], [protoc-c])

AC_ARG_ENABLE([server],
  [AS_HELP_STRING([--disable-server], [build only the reporter])], [], [enable_server=yes])
AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])], [], [enable_werror=no])
AC_ARG_ENABLE([sanitizer],
  [AS_HELP_STRING([--enable-sanitizer=KIND], [build under address (with undefined) or thread])],
  [], [enable_sanitizer=no])

WARNING_FLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla"
WARNING_FLAGS="$WARNING_FLAGS -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
AC_SUBST([WARNING_FLAGS])

AS_CASE([$enable_sanitizer],
  [no], [SANITIZER_FLAGS=],
  [address], [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"],
  [thread], [SANITIZER_FLAGS="-fsanitize=thread"],
  [AC_MSG_ERROR([--enable-sanitizer takes address or thread])])
AC_SUBST([SANITIZER_FLAGS])
AM_CONDITIONAL([SANITIZED], [test "$enable_sanitizer" != no])
AM_CONDITIONAL([THREAD_SANITIZED], [test "$enable_sanitizer" = thread])

FIELDPROF_REPORTER
AS_IF([test "$enable_server" = yes], [FIELDPROF_SERVER])
AM_CONDITIONAL([SERVER], [test "$enable_server" = yes])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([TESTABLE], [test "$have_check$enable_server" = yesyes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
