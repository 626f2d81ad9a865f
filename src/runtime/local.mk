src_libcore_la_SOURCES += src/runtime/allocate.c src/runtime/allocate.h
src_libcore_la_SOURCES += src/runtime/fork.c src/runtime/fork.h
src_libcore_la_SOURCES += src/runtime/release.c src/runtime/release.h
src_libcore_la_SOURCES += src/runtime/start.c src/runtime/start.h
src_libcore_la_SOURCES += src/runtime/stats_file.c src/runtime/stats_file.h
src_libcore_la_SOURCES += src/runtime/thread.c src/runtime/thread.h
