#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "support/command.h"

static bool join_line(const char *line, void *context) {
  const char **joined = context;
  *joined = formatted("%s[%s]", *joined, line);
  return strcmp(line, "stop") != 0;
}

static const char *lines_of(const char *content) {
  const char *joined = "";
  const char *path = write_whole_file(temp_path("lines"), content);
  cr_assert_eq(file_each_line(AT_FDCWD, path, join_line, &joined), 0);
  return joined;
}

Test(file, reads_what_fits) {
  char buffer[4];
  const char *path = write_whole_file(temp_path("file"), "abcdef");
  cr_assert_eq(file_read(AT_FDCWD, path, buffer, sizeof buffer), 3);
  cr_assert_str_eq(buffer, "abc");
}

Test(file, gives_errors_without_setting_errno) {
  char buffer[] = "old";
  const char *absent = temp_path("absent");
  errno = 0;
  long results[] = {file_read(AT_FDCWD, absent, buffer, sizeof buffer),
                    file_each_line(AT_FDCWD, "/", join_line, NULL), file_write_all(-1, "x", 1),
                    errno};
  cr_assert_arr_eq(results, ((long[]){-ENOENT, -EISDIR, -EBADF, 0}), sizeof results);
  cr_assert_str_empty(buffer);
}

Test(file, visits_lines_until_told_to_stop) {
  cr_assert_str_eq(lines_of(""), "");
  cr_assert_str_eq(lines_of("a\n\nunended"), "[a][][unended]");
  cr_assert_str_eq(lines_of("a\nstop\nb\n"), "[a][stop]");
}

Test(file, cuts_a_long_line_and_keeps_the_next) {
  const int limit = 8 * KIB;
  const int lengths[] = {limit - 3, limit - 1, limit, limit + 1, 3 * limit};
  for (size_t i = 0; i < COUNT_OF(lengths); i++)
    cr_assert_str_eq(lines_of(formatted("a\n%-*s\nb\n", lengths[i], "x")),
                     formatted("[a][%-*s][b]", lengths[i] < limit ? lengths[i] : limit, "x"));
}

static bool add_number(int number, int listing, void *context) {
  *(int *)context += number;
  return faccessat(listing, formatted("%d", number), F_OK, 0) == 0;
}

Test(file, visits_only_numbered_entries_however_many) {
  enum { COUNT = 1000 };
  for (int i = 1; i <= COUNT; i++) write_whole_file(temp_path(formatted("%d", i)), "");
  write_whole_file(temp_path("7up"), "");
  int sum = 0;
  cr_assert_eq(file_each_number(temp_directory(), add_number, &sum), 0);
  cr_assert_eq(sum, COUNT * (COUNT + 1) / 2);
}
