src_libcore_la_SOURCES += src/world/world.h
