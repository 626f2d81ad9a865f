src_libcore_la_SOURCES += src/base/bits.h
src_libcore_la_SOURCES += src/base/check.c src/base/check.h
src_libcore_la_SOURCES += src/base/options.c src/base/options.h
src_libcore_la_SOURCES += src/base/range.h
src_libcore_la_SOURCES += src/base/text.c src/base/text.h
