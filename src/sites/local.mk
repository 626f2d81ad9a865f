# src_libcore_la_SOURCES += src/sites/NAME.c src/sites/NAME.h
