test_suites += test/unit/report/suite
test_unit_report_suite_LDADD = src/libreport.la $(unit_test_libs)
test_unit_report_suite_SOURCES = test/unit/report/synthetic.c test/unit/report/synthetic.h
test_unit_report_suite_SOURCES += test/unit/report/baseline_test.c
test_unit_report_suite_SOURCES += test/unit/report/census_test.c
test_unit_report_suite_SOURCES += test/unit/report/dominators_test.c
test_unit_report_suite_SOURCES += test/unit/report/formats_test.c
test_unit_report_suite_SOURCES += test/unit/report/gather_test.c
test_unit_report_suite_SOURCES += test/unit/report/module_test.c
test_unit_report_suite_SOURCES += test/unit/report/rules_test.c

EXTRA_DIST += test/samples/leaks-v1.json test/fuzz/report_inputs.c test/fuzz/run.sh
