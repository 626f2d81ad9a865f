#include "support/files.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *formatted(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *string = NULL;
  int length = vasprintf(&string, format, arguments);
  va_end(arguments);
  cr_assert(length >= 0);
  return string;
}

const char *build_path(const char *relative) { return formatted(TEST_BUILD_DIR "/%s", relative); }
const char *source_path(const char *relative) { return formatted(TEST_SOURCE_DIR "/%s", relative); }
const char *built_library(void) { return TEST_BUILD_DIR "/.libs/libgleaner.so"; }

const char *built_command(void) {
  const char *other = getenv("GLEANER_TEST_COMMAND");
  return other ? other : TEST_BUILD_DIR "/gleaner";
}

const char *built_program(const char *name) {
  return formatted(TEST_BUILD_DIR "/test/programs/%s", name);
}

static char directory[] = "/tmp/gleaner-test-XXXXXX";
static pid_t directory_owner;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
  (void)status, (void)type, (void)place;
  return remove(path);
}

static void remove_directory(void) {
  enum { OPEN_DIRECTORIES = 16 };
  if (getpid() == directory_owner)
    nftw(directory, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

const char *temp_directory(void) {
  if (!directory_owner) {
    cr_assert(mkdtemp(directory));
    directory_owner = getpid();
    cr_assert(atexit(remove_directory) == 0);
  }
  return directory;
}

const char *temp_path(const char *name) { return formatted("%s/%s", temp_directory(), name); }

char *read_whole_file(const char *path) {
  FILE *file = fopen(path, "re");
  cr_assert(file, "cannot open %s", path);
  char *content = NULL;
  size_t length = 0;
  FILE *copy = open_memstream(&content, &length);
  char buffer[BUFSIZ];
  for (size_t got; (got = fread(buffer, 1, sizeof buffer, file));)
    cr_assert(fwrite(buffer, 1, got, copy) == got);
  cr_assert(fclose(file) == 0 && fclose(copy) == 0);
  return content;
}

const char *write_whole_file(const char *path, const char *content) {
  FILE *file = fopen(path, "we");
  cr_assert(file && fputs(content, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
  return path;
}

double json_file_number(const char *path, const char *key) {
  json_error_t error;
  json_t *root = json_load_file(path, 0, &error);
  cr_assert(root, "%s: %s", path, error.text);
  cr_assert(json_is_number(json_object_get(root, key)), "%s has no number '%s'", path, key);
  double number = json_number_value(json_object_get(root, key));
  json_decref(root);
  return number;
}
