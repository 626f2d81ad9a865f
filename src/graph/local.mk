src_libcore_la_SOURCES += src/graph/batch.c src/graph/batch.h
src_libcore_la_SOURCES += src/graph/edges.c src/graph/edges.h
src_libcore_la_SOURCES += src/graph/kept.c src/graph/kept.h
src_libcore_la_SOURCES += src/graph/lost.c src/graph/lost.h
src_libcore_la_SOURCES += src/graph/records.h
src_libcore_la_SOURCES += src/graph/stream.c src/graph/stream.h
src_libcore_la_SOURCES += src/graph/structures.c src/graph/structures.h
src_libcore_la_SOURCES += src/graph/tally.c src/graph/tally.h
