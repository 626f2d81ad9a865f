bin_PROGRAMS = gleaner
gleaner_SOURCES = src/cli/main.c
gleaner_LDADD = $(command_libs)

src_libcli_la_SOURCES += src/cli/arguments.c src/cli/arguments.h
src_libcli_la_SOURCES += src/cli/audit.c
src_libcli_la_SOURCES += src/cli/checked_run.c src/cli/checked_run.h
src_libcli_la_SOURCES += src/cli/executable.c src/cli/executable.h
src_libcli_la_SOURCES += src/cli/fail.c src/cli/fail.h
src_libcli_la_SOURCES += src/cli/help.c src/cli/help.h
src_libcli_la_SOURCES += src/cli/launch.c src/cli/launch.h
src_libcli_la_SOURCES += src/cli/leaks.c
src_libcli_la_SOURCES += src/cli/library.c src/cli/library.h
src_libcli_la_SOURCES += src/cli/records_directory.c src/cli/records_directory.h
src_libcli_la_SOURCES += src/cli/report_records.c
src_libcli_la_SOURCES += src/cli/report_request.c src/cli/report_request.h
src_libcli_la_SOURCES += src/cli/run.c src/cli/subcommand.h
src_libcli_la_SOURCES += src/cli/supervisor.c src/cli/supervisor.h
