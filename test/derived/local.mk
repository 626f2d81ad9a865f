# run.py compiles driver.c, with each compiler under test.
EXTRA_DIST += test/derived/generate.py test/derived/run.py
EXTRA_DIST += test/derived/driver.c test/derived/shape.h

check_PROGRAMS += test/derived/leaked_queue
test_suites += test/system/derived_pointers_test
test_system_derived_pointers_test_LDADD = $(system_test_libs)
test_suites += test/derived/instruction_x86_64_test
test_derived_instruction_x86_64_test_LDADD = $(unit_test_libs)
