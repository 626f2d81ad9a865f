test_suites += test/unit/collect/suite
test_unit_collect_suite_LDADD = $(unit_test_libs)
test_unit_collect_suite_SOURCES = test/unit/collect/confirmation_test.c
test_unit_collect_suite_SOURCES += test/unit/collect/pacer_test.c
