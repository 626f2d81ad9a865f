# src_libcore_la_SOURCES += src/heap/NAME.c src/heap/NAME.h
