/* How a site's status follows from what the program does, as gleaner.h reports it. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point.
#include "survivor.h"

enum { BLOCK_BYTES = 200, HIDDEN_COUNT = 100000 };

static volatile uintptr_t handles[HIDDEN_COUNT];

APART void end_start_up(void) { free(new_filled(8 * MIB, 0)); }

APART void leak_from_other_site(size_t bytes) {
  for (size_t i = 0; i < bytes / BLOCK_BYTES; i++) new_filled(BLOCK_BYTES, '#');
}

/* One site, which leaks the blocks that it does not hide. */
APART void allocate_blocks(size_t count, size_t hidden_count) {
  for (size_t i = 0; i < count; i++) {
    uintptr_t handle = ~(uintptr_t)new_filled(BLOCK_BYTES, SURVIVOR_FILL);
    if (opaque(i + hidden_count) >= count) handles[i + hidden_count - count] = handle;
  }
}

static struct gleaner_retained_site get_largest_site(void) {
  struct gleaner_retained_site site;
  EXPECT(gleaner_get_retained_sites(&site, 1, sizeof site) == 1);
  return site;
}

static void below_allowance(void) {
  end_start_up();
  leak_from_other_site(24 * MIB);
  struct gleaner_stats stats = current_stats();
  EXPECT(!stats.reclaimed_bytes && !stats.confirmed_sites && !stats.why_not_reclaiming);
  EXPECT(stats.retained_bytes > 10 * MIB && stats.live_bytes < MIB);
  leak_from_other_site(100 * MIB);
  EXPECT(current_stats().confirmed_sites >= 1 && current_stats().reclaimed_bytes > 60 * MIB);
}

static void growing_handles(void) {
  end_start_up();
  allocate_blocks(HIDDEN_COUNT, HIDDEN_COUNT);
  struct gleaner_retained_site site = get_largest_site();
  EXPECT(site.bytes > 4 * MIB && site.bytes / site.blocks > BLOCK_BYTES);
  EXPECT(strstr(site.why_retained, "may be encoded pointers"));
  bool names_function = false;
  for (size_t i = 0; i < 2; i++)
    names_function |= (uintptr_t)site.frames[i] - (uintptr_t)allocate_blocks < 512;
  EXPECT(names_function);
}

/* As programs built with an older and a newer header would ask. */
static void sites_of_other_sizes(void) {
  growing_handles();
  struct gleaner_retained_site sites[2];
  size_t count = gleaner_get_retained_sites(memset(sites, 1, sizeof sites), 1, sizeof sites->bytes);
  EXPECT(count == 1 && sites->bytes > 4 * MIB && is_filled(&sites->blocks, 8, 1));
  EXPECT(gleaner_get_retained_sites(sites, 1, sizeof sites) == 1);
  EXPECT(sites->blocks && is_filled(&sites[1], sizeof sites[1], 0));
}

APART void use_hidden_block(size_t index) {
  char *block = (char *)~handles[index];
  if (scenario_numbers[0] == 0) free(block);
  if (scenario_numbers[0] == 1) handles[index] = ~(uintptr_t)realloc(block, BLOCK_BYTES + 1);
  if (scenario_numbers[0] == 2) block[BLOCK_BYTES - 1] ^= 1;
}

/* USE. Without the use, the first site would be confirmed, since it leaks. */
static void use_before_confirmation(void) {
  end_start_up();
  for (volatile size_t round = 0; round < 2; round++) {
    allocate_blocks(round ? 500000 : 1000, round ? 0 : 1000);
    if (round) continue;
    leak_from_other_site(20 * MIB);
    use_hidden_block(500);
  }
  leak_from_other_site(200 * MIB);
  struct gleaner_stats stats = current_stats();
  EXPECT(stats.vetoed_sites == 1 && stats.retained_bytes > 90 * MIB);
  EXPECT(stats.reclaimed_bytes > 100 * MIB && !stats.why_not_reclaiming);
  puts(get_largest_site().why_retained);
}

/* The program frees other blocks, so every reclaimable block has probation. */
APART void collect_once_while_freeing(void) {
  wipe_stack();
  for (uint64_t before = current_stats().collections; current_stats().collections == before;) {
    free(new_filled(BLOCK_BYTES, 0));
    leak_from_other_site(BLOCK_BYTES);
  }
}

/* USE */
static void use_after_confirmation(void) {
  for (volatile size_t round = 0; round < 2; round++) {
    allocate_blocks(round ? 1000 : 500000, round ? 1000 : 0);
    EXPECT(current_stats().confirmed_sites == 1);
    collect_once_while_freeing();
  }
  use_hidden_block(500);
  leak_from_other_site(200 * MIB);
  EXPECT(current_stats().vetoed_sites == 1 && current_stats().reclaimed_bytes > 200 * MIB);
  for (size_t i = 600; i < 1000; i++)
    EXPECT(is_filled((char *)~handles[i], BLOCK_BYTES, SURVIVOR_FILL));
}

static void explicit_collection(void) {
  end_start_up();
  leak_from_other_site(20 * MIB);
  reclaim();
  EXPECT(current_stats().reclaimed_bytes > 19 * MIB && !current_stats().confirmed_sites);
}

SCENARIO_MAIN(SCENARIO(below_allowance), SCENARIO(growing_handles), SCENARIO(sites_of_other_sizes),
              SCENARIO(use_before_confirmation), SCENARIO(use_after_confirmation),
              SCENARIO(explicit_collection))
// NOLINTEND(clang-analyzer-unix.Malloc)
