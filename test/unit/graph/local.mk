test_suites += test/unit/graph/suite
test_unit_graph_suite_LDADD = $(unit_test_libs)
test_unit_graph_suite_SOURCES = test/unit/graph/structures_test.c
