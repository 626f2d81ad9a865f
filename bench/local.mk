# make bench [ONLY='GROUP JOB GROUP/JOB ...'] [REPEATS=N]; bench/driver/catalog.c has the names.
ONLY =
REPEATS = 3

bench_programs = bench/compare bench/micro bench/micro_linked
bench_programs += bench/never_free bench/never_free_linked
if HAVE_BOEHM
bench_programs += bench/never_free_boehm
endif
EXTRA_PROGRAMS += $(bench_programs) bench/demo
CLEANFILES += $(bench_programs) bench/demo bench/performance.svg
EXTRA_DIST += bench/real

bench_compare_SOURCES = bench/driver/main.c
bench_compare_SOURCES += bench/driver/catalog.c bench/driver/catalog.h
bench_compare_SOURCES += bench/driver/chart.c bench/driver/chart.h
bench_compare_SOURCES += bench/driver/measure.c bench/driver/measure.h
bench_compare_CPPFLAGS = $(AM_CPPFLAGS) \
  -DBENCH_BUILD_DIR='"$(abs_builddir)"' -DBENCH_SOURCE_DIR='"$(abs_srcdir)"'
bench_compare_LDADD = -lm

workload_sources = bench/workloads/workload.c bench/workloads/workload.h

bench_micro_SOURCES = bench/workloads/micro.c $(workload_sources)
bench_micro_linked_SOURCES = $(bench_micro_SOURCES)
bench_micro_linked_LDADD = libgleaner.la
bench_micro_linked_LDFLAGS = -no-install

bench_never_free_SOURCES = bench/workloads/never_free.c $(workload_sources)
bench_never_free_linked_SOURCES = $(bench_never_free_SOURCES)
bench_never_free_linked_LDADD = libgleaner.la
bench_never_free_linked_LDFLAGS = -no-install
bench_never_free_boehm_SOURCES = $(bench_never_free_SOURCES)
bench_never_free_boehm_CPPFLAGS = $(AM_CPPFLAGS) $(BOEHM_CFLAGS) -DWITH_BOEHM
bench_never_free_boehm_LDADD = $(BOEHM_LIBS)

.PHONY: bench bench-programs demo
bench-programs: $(bench_programs) gleaner libgleaner.la
bench: bench-programs
	@set -f; bench/compare $(REPEATS) $(ONLY)

demo: bench/demo gleaner libgleaner.la
	@echo 'bench/demo.c forgets to free the replies that it evicts from its cache.'
	@printf 'Without Gleaner: ' && bench/demo
	@printf 'With Gleaner:    ' && ./gleaner run -- bench/demo
	@echo 'Try your own program: $(abs_builddir)/gleaner run -- COMMAND'
