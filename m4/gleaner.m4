# GLEANER_MISSING(WHAT, DEBIAN-PACKAGE, FEDORA-PACKAGE)
# Stops with the name of the package to install.
AC_DEFUN([GLEANER_MISSING],
  [AC_MSG_ERROR([$1 was not found. Install $2 (Debian, Ubuntu) or $3 (Fedora).])])

# GLEANER_REQUIRE(VARIABLE-PREFIX, PKG-CONFIG-MODULE, DEBIAN-PACKAGE, FEDORA-PACKAGE)
AC_DEFUN([GLEANER_REQUIRE],
  [PKG_CHECK_MODULES([$1], [$2], [], [GLEANER_MISSING([$2], [$3], [$4])])])

# GLEANER_CHECK_PLATFORM
# Asks the compiler rather than the host triplet, which -m32 and musl-gcc leave unchanged.
AC_DEFUN([GLEANER_CHECK_PLATFORM],
  [AC_MSG_CHECKING([for Linux on x86-64 with glibc 2.35 or later])
   AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#include <limits.h>
#if !defined __linux__ || !defined __x86_64__ || !defined __LP64__
#error not Linux on x86-64
#elif !defined __GLIBC__ || __GLIBC__ * 1000 + __GLIBC_MINOR__ < 2035
#error not glibc 2.35 or later
#endif
]])],
     [AC_MSG_RESULT([yes])],
     [AC_MSG_RESULT([no])
      AC_MSG_ERROR([Gleaner needs Linux on x86-64 with glibc 2.35 or later.])])])

# GLEANER_SETTLE_CFLAGS
# Appends, so as to override the user's or a distribution's flags:
# - Unoptimised, the library leaves copies of pointers in its frames and has frames that it does not
#   expect, so a leak check gives wrong results.
# - The link-time optimiser does not see the symbols of assembly code, and its objects would keep
#   the internal names of libgleaner.a global.
AC_DEFUN([GLEANER_SETTLE_CFLAGS],
  [gleaner_level=
   for gleaner_flag in $CFLAGS; do
     AS_CASE([$gleaner_flag], [-O*], [gleaner_level=$gleaner_flag])
   done
   AS_CASE([$gleaner_level], [-O2 | -O3], [],
     [AC_MSG_WARN([adding -O2 to CFLAGS, since leak checks are not exact with less])
      CFLAGS="$CFLAGS -O2"])
   CFLAGS="$CFLAGS -fno-lto"])
