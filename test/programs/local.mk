# Plain programs that the suites of test/system run. One line builds NAME from NAME.c:
#   check_PROGRAMS += test/programs/NAME
# One that calls gleaner.h also needs:
#   test_programs_NAME_LDADD = libgleaner.la
#   test_programs_NAME_LDFLAGS = -no-install

check_PROGRAMS += test/programs/spill
check_PROGRAMS += test/programs/empty test/programs/empty_static test/programs/empty_static_pie
test_programs_empty_static_SOURCES = test/programs/empty.c
test_programs_empty_static_LDFLAGS = -all-static
test_programs_empty_static_pie_SOURCES = test/programs/empty.c
test_programs_empty_static_pie_CFLAGS = $(AM_CFLAGS) -fPIE
test_programs_empty_static_pie_LDFLAGS = -XCClinker -static-pie

EXTRA_DIST += test/programs/scenario.h
check_PROGRAMS += test/programs/ageing test/programs/dangling
check_PROGRAMS += test/programs/bad_free test/programs/contract test/programs/footprint
check_PROGRAMS += test/programs/forgetful test/programs/lifetime test/programs/cxx
test_programs_cxx_SOURCES = test/programs/cxx.cc

EXTRA_DIST += test/programs/leak_case.h
check_PROGRAMS += test/programs/leak_memory test/programs/leak_memory_plain
check_PROGRAMS += test/programs/leak_processes test/programs/leak_own_malloc
test_programs_leak_memory_plain_SOURCES = test/programs/leak_memory.c
test_programs_leak_memory_plain_CPPFLAGS = $(AM_CPPFLAGS) -DLEAK_UNOPTIMISED
check_LTLIBRARIES += test/programs/leak_plugin_small.la test/programs/leak_plugin_large.la
test_programs_leak_plugin_small_la_SOURCES = test/programs/leak_plugin.c
test_programs_leak_plugin_small_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
test_programs_leak_plugin_large_la_SOURCES = test/programs/leak_plugin.c
test_programs_leak_plugin_large_la_CPPFLAGS = $(AM_CPPFLAGS) -DPLUGIN_BYTES=600
test_programs_leak_plugin_large_la_LDFLAGS = $(test_programs_leak_plugin_small_la_LDFLAGS)
check_PROGRAMS += test/programs/audit_cases
check_PROGRAMS += test/programs/leak_memory_linked test/programs/leak_memory_archived
test_programs_leak_memory_linked_SOURCES = test/programs/leak_memory.c
test_programs_leak_memory_linked_LDADD = libgleaner.la
test_programs_leak_memory_linked_LDFLAGS = -no-install
test_programs_leak_memory_archived_SOURCES = test/programs/leak_memory.c
test_programs_leak_memory_archived_LDADD = libgleaner.a
check_PROGRAMS += test/programs/leak_sanitized
test_programs_leak_sanitized_SOURCES = test/programs/leak_sanitized.c
test_programs_leak_sanitized_LDFLAGS = -export-dynamic

EXTRA_DIST += test/programs/survivor.h test/programs/roots_shifted.c
check_PROGRAMS += test/programs/roots_memory
test_programs_roots_memory_LDADD = libgleaner.la
test_programs_roots_memory_LDFLAGS = -no-install
check_PROGRAMS += test/programs/roots_forms
test_programs_roots_forms_LDADD = libgleaner.la
test_programs_roots_forms_LDFLAGS = -no-install
check_PROGRAMS += test/programs/roots_registers_x86_64
test_programs_roots_registers_x86_64_LDADD = libgleaner.la
test_programs_roots_registers_x86_64_LDFLAGS = -no-install
check_PROGRAMS += test/programs/roots_kernel
test_programs_roots_kernel_LDADD = libgleaner.la
test_programs_roots_kernel_LDFLAGS = -no-install
check_PROGRAMS += test/programs/roots_in_flight
test_programs_roots_in_flight_LDADD = libgleaner.la
test_programs_roots_in_flight_LDFLAGS = -no-install
check_PROGRAMS += test/programs/roots_hazards
test_programs_roots_hazards_LDADD = libgleaner.la
test_programs_roots_hazards_LDFLAGS = -no-install
check_PROGRAMS += test/programs/probation
test_programs_probation_LDADD = libgleaner.la
test_programs_probation_LDFLAGS = -no-install
check_PROGRAMS += test/programs/api
test_programs_api_LDADD = libgleaner.la
test_programs_api_LDFLAGS = -no-install
check_PROGRAMS += test/programs/api_cxx
test_programs_api_cxx_LDADD = libgleaner.la
test_programs_api_cxx_LDFLAGS = -no-install
test_programs_api_cxx_SOURCES = test/programs/api_cxx.cc
check_LTLIBRARIES += test/programs/roots_plugin.la
test_programs_roots_plugin_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
