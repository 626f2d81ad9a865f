/* Paths, strings and files for Criterion tests. Any failure fails the test. Strings are never
 * freed: each test is a process of its own. */
#ifndef GLEANER_TEST_SUPPORT_FILES_H
#define GLEANER_TEST_SUPPORT_FILES_H

__attribute__((format(printf, 1, 2))) char *formatted(const char *format, ...);

/* Absolute paths. */
const char *build_path(const char *relative);
const char *source_path(const char *relative);
const char *built_library(void);
const char *built_command(void);             /* Or $GLEANER_TEST_COMMAND, from another build. */
const char *built_program(const char *name); /* One of test/programs. */

/* A directory private to this test and removed when it ends, and a name within it. */
const char *temp_directory(void);
const char *temp_path(const char *name);

char *read_whole_file(const char *path);

/* Gives `path`. */
const char *write_whole_file(const char *path, const char *content);

/* A numeric member of the JSON object in a file, such as the one that `stats=` names. */
double json_file_number(const char *path, const char *key);

#endif
