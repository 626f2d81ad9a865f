/* For scenarios that leave the only pointer to a block in some unusual place. They link the
 * library.
 *
 * $IDENTITY chooses how much the kernel will tell the collector: "user" is an ordinary user's
 * process, and "dropped" one that has changed its user, and so has neither pagemap nor ptrace. */
#ifndef GLEANER_TEST_PROGRAMS_SURVIVOR_H
#define GLEANER_TEST_PROGRAMS_SURVIVOR_H

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "gleaner.h"
#include "scenario.h"

enum { SURVIVOR_BYTES = 1008, SURVIVOR_FILL = 's', PAGE = 4096, NOBODY = 65534 };

/* Such a function's registers and frame are gone once it returns. */
#define APART __attribute__((unused)) static NOINLINE

/* The status of a scenario that this system cannot run. */
#define NEEDS(condition) ((condition) ? (void)0 : _exit(77))

__attribute__((constructor)) static void assume_identity(void) {
  const char *identity = getenv("IDENTITY");
  if (!identity) return;
  if (geteuid() == 0) EXPECT(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
  EXPECT(prctl(PR_SET_DUMPABLE, strcmp(identity, "user") == 0) == 0);
}

/* The latest survivor's address, inverted so that no scan finds it. */
static volatile uintptr_t hidden;

static inline char *revealed(void) { return (char *)~hidden; }

static inline char *new_survivor(size_t size) {
  char *block = new_filled(size, SURVIVOR_FILL);
  hidden = ~(uintptr_t)block;
  return block;
}

/* Leaves no pointer to it, not even in a register that a new thread would inherit. */
APART void hide_survivor(void) {
  new_survivor(SURVIVOR_BYTES);
  new_filled(SURVIVOR_BYTES, 0);
}

/* Dead frames are roots too. A call from here could save registers further down. */
APART void wipe_stack(void) {
  uint64_t frames[4 * KIB];
  for (volatile uint64_t *word = frames; word < frames + COUNT_OF(frames); word++) *word = 0;
}

static inline struct gleaner_stats current_stats(void) {
  struct gleaner_stats stats;
  gleaner_get_stats(&stats, sizeof stats);
  return stats;
}

/* Enough to reclaim whatever is unreachable. Gives false if the collector declined, and otherwise
 * insists that it reclaimed some garbage. */
APART bool try_to_reclaim(void) {
  uint64_t before = current_stats().reclaimed_bytes;
  make_garbage(64 * KIB, 64);
  wipe_stack();
  for (int i = 0; i < 3; i++) gleaner_collect();
  struct gleaner_stats after = current_stats();
  EXPECT(after.why_not_reclaiming ? after.reclaimed_bytes == before
                                  : after.reclaimed_bytes > before + 32 * KIB);
  return !after.why_not_reclaiming;
}

static inline void reclaim(void) {
  wipe_stack();
  EXPECT(try_to_reclaim());
}

/* Only the address of a block that the program still owns can be kept. */
APART void expect_survived(void) {
  EXPECT(gleaner_keep(revealed()) == 0 && *revealed() == SURVIVOR_FILL);
}

APART void expect_reclaimed(void) { EXPECT(gleaner_keep(revealed()) == -1); }

/* A place for one pointer. `take` gives it back and leaves the place empty. */
struct holder {
  void (*put)(char *block);
  char *(*take)(void);
};

APART void put_survivor(struct holder holder) { holder.put(new_survivor(SURVIVOR_BYTES)); }

APART void take_survivor(struct holder holder) { EXPECT(holder.take() == revealed()); }

/* The first half shows that nothing but the holder keeps such a block. */
static inline void check_holder_with(struct holder holder, void (*collect)(void)) {
  put_survivor(holder);
  take_survivor(holder);
  reclaim();
  expect_reclaimed();
  put_survivor(holder);
  wipe_stack();
  collect();
  expect_survived();
  take_survivor(holder);
}

static inline void check_holder(void (*put)(char *), char *(*take)(void)) {
  check_holder_with((struct holder){put, take}, reclaim);
}

/* Any address, at any alignment; inverted, so that it keeps no block that it lies in. */
static volatile uintptr_t hidden_slot;

static inline void put_in_slot(char *block) { memcpy((void *)~hidden_slot, &block, sizeof block); }

static inline char *take_from_slot(void) {
  char *block;
  memcpy(&block, (void *)~hidden_slot, sizeof block);
  memset((void *)~hidden_slot, 0, sizeof block);
  return block;
}

static inline void check_slot(volatile void *slot) {
  hidden_slot = ~(uintptr_t)slot;
  check_holder(put_in_slot, take_from_slot);
}

/* Readable and writable; anonymous if `file` is -1. */
static inline char *map_pages(size_t size, int flags, int file) {
  char *start =
      mmap(NULL, size, PROT_READ | PROT_WRITE, flags | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
  EXPECT(start != MAP_FAILED);
  return start;
}

static inline int with_size(int file, size_t size) {
  EXPECT(file >= 0 && ftruncate(file, (off_t)size) == 0);
  return file;
}

/* All holes, in the current directory. */
static inline int new_file(const char *name, size_t size) {
  unlink(name);
  return with_size(open(name, O_RDWR | O_CREAT | O_EXCL, 0600), size);
}

#endif
