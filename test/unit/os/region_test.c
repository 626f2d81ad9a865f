#include <criterion/criterion.h>
#include <string.h>

#include "os/region.h"

static struct region first = {.limit = 16 * MIB};
static struct region second = {.limit = 16 * MIB};

Test(region, grows_in_place_with_zeroed_memory) {
  char *start = region_append(&first, 10);
  cr_assert(start && region_append(&second, 10));
  start[0] = 'x';
  cr_assert_eq(region_append(&first, 8 * MIB), start + 10);
  cr_assert(start[0] == 'x' && start[8 * MIB] == 0);
}

Test(region, stops_at_its_limit) {
  cr_assert(region_append(&first, first.limit));
  cr_assert_null(region_append(&first, 1));
  cr_assert_eq(first.used, first.limit);
  cr_assert_not(region_reserve(&second, second.limit + 1));
}

Test(region, reset_keeps_only_the_first_pages) {
  char *start = memset(region_append(&first, MIB), 'x', MIB);
  region_reset(&first, 1);
  cr_assert_eq(region_append(&first, MIB), start);
  cr_assert(start[0] == 'x' && start[MIB - 1] == 0);
}

Test(region, is_found_by_address) {
  cr_assert(region_reserve(&first, MIB) && region_reserve(&second, MIB));
  struct range all = {(uintptr_t)first.base + 1, UINTPTR_MAX};
  struct range found = region_first_within(all);
  cr_assert(found.start == all.start && found.end == (uintptr_t)first.base + first.mapped);
  all.start = found.end;
  cr_assert_eq(region_first_within(all).start, (uintptr_t)second.base);
  cr_assert(range_is_empty(region_first_within(range_of(&all, sizeof all))));
}
