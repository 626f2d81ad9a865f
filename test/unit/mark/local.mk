test_suites += test/unit/mark/suite
test_unit_mark_suite_LDADD = $(unit_test_libs)
test_unit_mark_suite_SOURCES = test/unit/mark/mark_test.c test/unit/mark/ambiguous_test.c
