# Criterion binaries go in test_suites; the plain programs and libraries that they run go in
# check_PROGRAMS and check_LTLIBRARIES. `make check SUITES=test/unit/base/suite` runs only some.
test_suites =
check_PROGRAMS = $(test_suites)
check_LTLIBRARIES = test/support/libsupport.la
SUITES = $(test_suites)

test_support_libsupport_la_SOURCES = test/support/command.c test/support/command.h
test_support_libsupport_la_SOURCES += test/support/files.c test/support/files.h
test_support_libsupport_la_SOURCES += test/support/bare_heap.h test/support/seeded.h
test_support_libsupport_la_CPPFLAGS = $(AM_CPPFLAGS) \
  -DTEST_BUILD_DIR='"$(abs_builddir)"' -DTEST_SOURCE_DIR='"$(abs_srcdir)"'

system_test_libs = test/support/libsupport.la $(CRITERION_LIBS) $(JANSSON_LIBS)
unit_test_libs = src/libcore.la $(system_test_libs)

EXTRA_DIST += test/cpython-regression.sh
EXTRA_DIST += test/check-layers.sh test/run-suites.sh
EXTRA_DIST += test/browser/page_test.py test/compare-valgrind.sh

if HAVE_CRITERION
check-local:
	@$(srcdir)/test/check-layers.sh $(srcdir)/src $(layers)
	@$(srcdir)/test/run-suites.sh $(SUITES)
else
check-local: need-criterion
$(test_support_libsupport_la_OBJECTS) $(test_suites): need-criterion
endif

.PHONY: need-criterion
need-criterion:
	@echo 'The tests need Criterion. Install libcriterion-dev and run configure again.' >&2; exit 1

include test/unit/base/local.mk
include test/unit/os/local.mk
include test/unit/heap/local.mk
include test/unit/sites/local.mk
include test/unit/mark/local.mk
include test/unit/graph/local.mk
include test/unit/collect/local.mk
include test/unit/report/local.mk
include test/unit/cli/local.mk
include test/programs/local.mk
include test/system/local.mk
include test/derived/local.mk
