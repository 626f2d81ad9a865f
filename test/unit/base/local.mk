test_suites += test/unit/base/suite
test_unit_base_suite_LDADD = $(unit_test_libs)
test_unit_base_suite_SOURCES = test/unit/base/options_test.c
test_unit_base_suite_SOURCES += test/unit/base/text_test.c
