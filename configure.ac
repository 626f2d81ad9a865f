AC_PREREQ([2.69])
AC_INIT([Gleaner], [0.1.0], [], [gleaner])
AC_CONFIG_SRCDIR([src/base/options.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_CXX
AM_PROG_AS
: "${AR_FLAGS=cr}"
AM_PROG_AR
GLEANER_CHECK_PLATFORM
GLEANER_SETTLE_CFLAGS

dnl libgleaner.a has a rule of its own, so libtool compiles each file only once.
LT_INIT([disable-static])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [GLEANER_MISSING([objcopy], [binutils], [binutils])])

PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [GLEANER_MISSING([pkg-config], [pkg-config], [pkgconf])])
GLEANER_REQUIRE([LIBELF], [libelf], [libelf-dev], [elfutils-libelf-devel])
GLEANER_REQUIRE([LIBDW], [libdw], [libdw-dev], [elfutils-devel])
GLEANER_REQUIRE([JANSSON], [jansson], [libjansson-dev], [jansson-devel])
GLEANER_REQUIRE([LIBXML], [libxml-2.0], [libxml2-dev], [libxml2-devel])
GLEANER_REQUIRE([GLIB], [glib-2.0 >= 2.70], [libglib2.0-dev], [glib2-devel])
AC_CHECK_LIB([stdc++], [__cxa_demangle], [:],
  [GLEANER_MISSING([the C++ library, which demangles names,], [g++], [gcc-c++])])
dnl Warnings in these headers are not ours.
GLIB_CFLAGS=`echo " $GLIB_CFLAGS" | sed 's/ -I/ -isystem /g'`
LIBXML_CFLAGS=`echo " $LIBXML_CFLAGS" | sed 's/ -I/ -isystem /g'`

PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])
AC_CHECK_HEADER([libunwind.h], [have_libunwind=yes], [have_libunwind=no])
AM_CONDITIONAL([HAVE_LIBUNWIND], [test "$have_libunwind" = yes])
PKG_CHECK_MODULES([BOEHM], [bdw-gc], [have_boehm=yes], [have_boehm=no])
AM_CONDITIONAL([HAVE_BOEHM], [test "$have_boehm" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_CONFIG_FILES([Makefile gleaner.pc])
AC_OUTPUT
