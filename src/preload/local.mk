src_libpreload_la_SOURCES += src/preload/api.c
src_libpreload_la_SOURCES += src/preload/deep_binding.c
src_libpreload_la_SOURCES += src/preload/export.h
src_libpreload_la_SOURCES += src/preload/kernel_calls.c
src_libpreload_la_SOURCES += src/preload/lifetime.c
src_libpreload_la_SOURCES += src/preload/malloc.c
src_libpreload_la_SOURCES += src/preload/malloc_info.c
src_libpreload_la_SOURCES += src/preload/next.c src/preload/next.h
