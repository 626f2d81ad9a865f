test_suites += test/unit/cli/suite
test_unit_cli_suite_LDADD = src/libcli.la src/libreport.la $(unit_test_libs)
test_unit_cli_suite_SOURCES = test/unit/cli/library_test.c
