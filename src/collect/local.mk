src_libcore_la_SOURCES += src/collect/collector.c src/collect/collector.h
src_libcore_la_SOURCES += src/collect/cycle.c src/collect/cycle.h
src_libcore_la_SOURCES += src/collect/pacer.c src/collect/pacer.h
src_libcore_la_SOURCES += src/collect/pause.c src/collect/pause.h
src_libcore_la_SOURCES += src/collect/room.c src/collect/room.h
src_libcore_la_SOURCES += src/collect/trust.c src/collect/trust.h
