#include <criterion/criterion.h>
#include <limits.h>
#include <stdio.h>

#include "base/text.h"

#define assert_like_printf(...)                                                                    \
  do {                                                                                             \
    char ours[128], theirs[128];                                                                   \
    struct text text = text_over(ours, sizeof ours);                                               \
    text_format(&text, __VA_ARGS__);                                                               \
    cr_assert_eq(text.length, (size_t)snprintf(theirs, sizeof theirs, __VA_ARGS__));               \
    cr_assert_str_eq(ours, theirs);                                                                \
  } while (0)

Test(text, formats_as_printf_does) {
  assert_like_printf("%d %d %ld %zd", 0, INT_MIN, LONG_MIN, (ssize_t)-1);
  assert_like_printf("%u %zu %x %lx", UINT_MAX, SIZE_MAX, 0xabcU, ULONG_MAX);
  assert_like_printf("%03u %03u %09lu", 7U, 12345U, 0UL);
  assert_like_printf("%s|%.*s|%.*s|%c|%p|100%%", "a", 2, "abc", 9, "abc", 'x', (void *)0x1234);
}

Test(text, drops_what_does_not_fit_and_says_so) {
  char storage[] = "....!";
  struct text text = text_over(storage, 4);
  text_format(&text, "%s", "abc");
  cr_assert_not(text.truncated);
  text_format(&text, "%d", 1);
  cr_assert(text.truncated);
  cr_assert_str_eq(storage, "abc");
  cr_assert_eq(storage[4], '!');

  text = text_over(storage, 4);
  text_format(&text, "%s", "abcd");
  cr_assert(text.truncated);
}

Test(text, reads_numbers_and_moves_the_cursor) {
  const char *cursor = " \t7f00-12 kB";
  cr_assert_eq(text_read_number(&cursor, 16), 0x7f00);
  cr_assert_eq(text_read_number(&cursor, 10), 0);
  cr_assert_eq(*cursor++, '-');
  cr_assert_eq(text_read_number(&cursor, 10), 12);
  cr_assert_str_eq(cursor, " kB");
}

Test(text, numbers_saturate) {
  const char *cursor = "18446744073709551614 184467440737095516160";
  cr_assert_eq(text_read_number(&cursor, 10), UINT64_MAX - 1);
  cr_assert_eq(text_read_number(&cursor, 10), UINT64_MAX);
  cr_assert_str_empty(cursor);
}

Test(text, finds_what_follows_a_prefix) {
  cr_assert_str_eq(text_after("Threads:\t2", "Threads:"), "\t2");
  cr_assert_null(text_after("Thread", "Threads:"));
}
