src_libcore_la_SOURCES += src/os/clock.h
src_libcore_la_SOURCES += src/os/cpu.h
src_libcore_la_SOURCES += src/os/cpu_x86_64.h
src_libcore_la_SOURCES += src/os/file.c src/os/file.h
src_libcore_la_SOURCES += src/os/lock.c src/os/lock.h
src_libcore_la_SOURCES += src/os/memory.c src/os/memory.h
src_libcore_la_SOURCES += src/os/region.c src/os/region.h
src_libcore_la_SOURCES += src/os/syscall.h
