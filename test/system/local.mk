# Whole-program suites, one binary per area. Two lines build NAME_test from NAME_test.c:
#   test_suites += test/system/NAME_test
#   test_system_NAME_test_LDADD = $(system_test_libs)

test_suites += test/system/run_test
test_system_run_test_LDADD = $(system_test_libs)
EXTRA_DIST += test/system/leaks_command.h
test_suites += test/system/leaks_command_test
test_system_leaks_command_test_LDADD = $(system_test_libs)
test_suites += test/system/leaks_report_test
test_system_leaks_report_test_LDADD = $(system_test_libs)
test_suites += test/system/allocator_test
test_system_allocator_test_LDADD = $(system_test_libs)
test_suites += test/system/ageing_test
test_system_ageing_test_LDADD = $(system_test_libs)
test_suites += test/system/safe_free_test
test_system_safe_free_test_LDADD = $(system_test_libs)
test_suites += test/system/collector_test
test_system_collector_test_LDADD = $(system_test_libs)
test_suites += test/system/real_programs_test
test_system_real_programs_test_LDADD = $(system_test_libs)
test_suites += test/system/install_test
test_system_install_test_LDADD = $(system_test_libs)
test_suites += test/system/leak_mode_test
test_system_leak_mode_test_LDADD = $(system_test_libs)
test_suites += test/system/audit_mode_test
test_system_audit_mode_test_LDADD = $(system_test_libs)
