src_libcore_la_SOURCES += src/roots/areas.c src/roots/areas.h
src_libcore_la_SOURCES += src/roots/dead_stack.c src/roots/dead_stack.h
src_libcore_la_SOURCES += src/roots/exited_stacks.c src/roots/exited_stacks.h
src_libcore_la_SOURCES += src/roots/in_flight.c src/roots/in_flight.h
src_libcore_la_SOURCES += src/roots/kernel.c src/roots/kernel.h
src_libcore_la_SOURCES += src/roots/list.c src/roots/list.h
src_libcore_la_SOURCES += src/roots/loopback.c src/roots/loopback.h
src_libcore_la_SOURCES += src/roots/memory.c src/roots/memory.h
src_libcore_la_SOURCES += src/roots/message_queues.c src/roots/message_queues.h
src_libcore_la_SOURCES += src/roots/once_writable.c src/roots/once_writable.h
src_libcore_la_SOURCES += src/roots/root.h
src_libcore_la_SOURCES += src/roots/roots.c src/roots/roots.h
src_libcore_la_SOURCES += src/roots/sealed.c src/roots/sealed.h
src_libcore_la_SOURCES += src/roots/shared.c src/roots/shared.h
include src/roots/derived.mk
