# The scan for derived pointers; derived.h is its interface.
src_libcore_la_SOURCES += src/roots/code_reader.c src/roots/code_reader.h
src_libcore_la_SOURCES += src/roots/code_summary.c src/roots/code_summary.h
src_libcore_la_SOURCES += src/roots/derived.c src/roots/derived.h
src_libcore_la_SOURCES += src/roots/derived_filter.c src/roots/derived_filter.h
src_libcore_la_SOURCES += src/roots/derived_frames.c src/roots/derived_frames.h
src_libcore_la_SOURCES += src/roots/derived_pairs.c src/roots/derived_pairs.h
src_libcore_la_SOURCES += src/roots/expression.c src/roots/expression.h
src_libcore_la_SOURCES += src/roots/extrapolation.c src/roots/extrapolation.h
src_libcore_la_SOURCES += src/roots/instruction_x86_64.c src/roots/instruction_x86_64.h
src_libcore_la_SOURCES += src/roots/machine_state.c src/roots/machine_state.h
src_libcore_la_SOURCES += src/roots/summary_cache.c src/roots/summary_cache.h
src_libcore_la_SOURCES += src/roots/machine_state_x86_64.c src/roots/operands_x86_64.h
