src_libcore_la_SOURCES += src/mark/loops.h
src_libcore_la_SOURCES += src/mark/loops_baseline.c
src_libcore_la_SOURCES += src/mark/loops_x86_64.c
src_libcore_la_SOURCES += src/mark/mark.c src/mark/mark.h
src_libcore_la_SOURCES += src/mark/marker.h
src_libcore_la_SOURCES += src/mark/pointers.c src/mark/pointers.h
src_libcore_la_SOURCES += src/mark/pool.c src/mark/pool.h
src_libcore_la_SOURCES += src/mark/worker.c src/mark/worker.h
