# Each folder lists its own files in its local.mk, by adding to the variables begun here.

ACLOCAL_AMFLAGS = -I m4
AM_MAKEFLAGS = --no-print-directory
ARFLAGS = cr

# A folder of src/ may use only those before it.
layers = base os heap world sites roots mark graph collect runtime preload report cli

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/src -I$(srcdir)/include -I$(srcdir)/test \
  -DGLEANER_BINDIR='"$(bindir)"' -DGLEANER_LIBDIR='"$(libdir)"' \
  $(LIBELF_CFLAGS) $(LIBDW_CFLAGS) $(JANSSON_CFLAGS) $(LIBXML_CFLAGS) $(GLIB_CFLAGS) \
  $(CRITERION_CFLAGS)

# Otherwise the compiler turns the body of calloc into a call to calloc, and removes the very
# allocations that tests and benchmarks exist to make.
opaque_allocator = -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-free \
  -fno-builtin-aligned_alloc -fno-builtin-posix_memalign -fno-builtin-strdup
warnings = -Wall -Wextra -Wconversion $(WERROR)
AM_CFLAGS = -std=gnu11 -fvisibility=hidden $(warnings) $(opaque_allocator)
AM_CXXFLAGS = -std=gnu++17 $(warnings) $(opaque_allocator)

EXTRA_DIST = README.md quickstart
CLEANFILES =
EXTRA_PROGRAMS =
include_HEADERS = include/gleaner.h
dist_doc_DATA = NEWS
dist_man_MANS =

# libcore holds the layers from base to runtime. Unit tests and the command link it, and keep the
# allocator of libc.
noinst_LTLIBRARIES = src/libcore.la src/libpreload.la src/libreport.la src/libcli.la
src_libcore_la_SOURCES =
src_libpreload_la_SOURCES =
src_libreport_la_SOURCES =
src_libreport_la_LIBADD = $(LIBDW_LIBS) $(LIBELF_LIBS) $(JANSSON_LIBS) $(LIBXML_LIBS) $(GLIB_LIBS) \
  -lstdc++
src_libcli_la_SOURCES =
command_libs = src/libcli.la src/libreport.la src/libcore.la

# now: lazy binding would enter the loader from inside malloc, or with the world stopped.
# initfirst: the constructors of other libraries already allocate and start threads.
# nodelete: blocks and thread-exit hooks outlive any dlclose.
lib_LTLIBRARIES = libgleaner.la
libgleaner_la_SOURCES =
libgleaner_la_LIBADD = src/libpreload.la src/libcore.la
libgleaner_la_LDFLAGS = -version-info 0:0:0 \
  -Wl,-z,now,-z,initfirst,-z,nodelete,-z,noexecstack,-Bsymbolic-functions

# The archive holds one object, so that a program gets every interposer or none, and Gleaner's
# internal names are local, so that they cannot clash with the program's.
lib_LIBRARIES = libgleaner.a
libgleaner_a_SOURCES =
libgleaner_a_LIBADD = whole-library.o
CLEANFILES += whole-library.o
whole-library.o: $(libgleaner_la_LIBADD)
	$(AM_V_GEN)$(CC) -r -nostdlib -o $@.tmp -Wl,--whole-archive \
	  src/.libs/libpreload.a src/.libs/libcore.a -Wl,--no-whole-archive
	$(AM_V_at)$(OBJCOPY) --localize-hidden $@.tmp $@ && rm $@.tmp

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = gleaner.pc

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/gleaner

include src/base/local.mk
include src/os/local.mk
include src/heap/local.mk
include src/world/local.mk
include src/sites/local.mk
include src/roots/local.mk
include src/mark/local.mk
include src/graph/local.mk
include src/collect/local.mk
include src/runtime/local.mk
include src/preload/local.mk
include src/report/local.mk
include src/cli/local.mk
include test/local.mk
include bench/local.mk
include doc/local.mk
