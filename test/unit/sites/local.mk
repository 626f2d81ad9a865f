test_suites += test/unit/sites/suite
test_unit_sites_suite_LDADD = $(unit_test_libs)
# As in the library: lazy binding would need more stack than the coroutines have.
test_unit_sites_suite_LDFLAGS = -Wl,-z,now
test_unit_sites_suite_SOURCES = test/unit/sites/coroutine.h
test_unit_sites_suite_SOURCES += test/unit/sites/eh_frame_test.c
test_unit_sites_suite_SOURCES += test/unit/sites/libunwind_oracle.c test/unit/sites/libunwind_oracle.h
test_unit_sites_suite_SOURCES += test/unit/sites/odd_code_x86_64_test.c
test_unit_sites_suite_SOURCES += test/unit/sites/rule_x86_64_test.c
test_unit_sites_suite_SOURCES += test/unit/sites/site_ids_test.c
test_unit_sites_suite_SOURCES += test/unit/sites/sites_test.c

# The program contains Gleaner's allocator, so that it can read the tags. It therefore cannot have a
# sanitizer, and its suite is separate.
test_suites += test/unit/sites/tagging_test
test_unit_sites_tagging_test_LDADD = $(system_test_libs)
check_PROGRAMS += test/unit/sites/tagging_program
test_unit_sites_tagging_program_LDADD = $(libgleaner_la_LIBADD)
check_LTLIBRARIES += test/unit/sites/first_plugin.la test/unit/sites/second_plugin.la
test_unit_sites_first_plugin_la_SOURCES = test/unit/sites/plugin.c
test_unit_sites_first_plugin_la_LDFLAGS = -module -avoid-version -shared -rpath /nowhere
test_unit_sites_second_plugin_la_SOURCES = test/unit/sites/plugin.c
test_unit_sites_second_plugin_la_LDFLAGS = $(test_unit_sites_first_plugin_la_LDFLAGS)

if !HAVE_LIBUNWIND
$(test_unit_sites_suite_OBJECTS): need-libunwind
endif

.PHONY: need-libunwind
need-libunwind:
	@echo 'The tests need libunwind. Install libunwind-dev and run configure again.' >&2; exit 1
