test_suites += test/unit/heap/suite
test_unit_heap_suite_LDADD = $(unit_test_libs)
test_unit_heap_suite_SOURCES = test/unit/heap/bitmap_test.c
test_unit_heap_suite_SOURCES += test/unit/heap/model_test.c
test_unit_heap_suite_SOURCES += test/unit/heap/size_class_test.c
