test_suites += test/unit/os/suite
test_unit_os_suite_LDADD = $(unit_test_libs)
test_unit_os_suite_SOURCES = test/unit/os/file_test.c test/unit/os/region_test.c
test_unit_os_suite_SOURCES += test/unit/os/limits_test.c test/unit/os/table_test.c
