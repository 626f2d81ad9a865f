/* Correct programs whose only pointers to their records are encoded. They are run as
 * `hiding SCENARIO ENCODING_INDEX`, and exit 0 if every record is intact at the end. */
// NOLINTBEGIN(clang-analyzer-unix.Malloc): the analyzer cannot follow encoded pointers either.
#include <pthread.h>
#include <sys/mman.h>

#include "scenario.h"

enum { RECORD_BYTES = 120, SMALL_COUNT = 2000, LARGE_COUNT = 800000, CHAIN_COUNT = 4096 };
#define LEAKED_BYTES (300 * MIB)
#define KEY UINT64_C(0x5bd1e9955bd1e995)

enum encoding { XOR_KEY, MULTIPLIED, BYTE_SWAPPED, OFFSET_32, ENCODING_COUNT };

static uintptr_t inverted_origin;

static uint64_t invert_odd(uint64_t value) {
  uint64_t inverse = value;
  for (int i = 0; i < 5; i++) inverse *= 2 - value * inverse;
  return inverse;
}

static NOINLINE uint64_t encode(const void *block) {
  uint64_t address = (uintptr_t)block;
  if (!block) return 0;
  if (!inverted_origin) inverted_origin = ~(address - 8 * GIB);
  switch ((enum encoding)scenario_numbers[0]) {
  case XOR_KEY:
    return address ^ KEY;
  case MULTIPLIED:
    return address * KEY;
  case BYTE_SWAPPED:
    return __builtin_bswap64(address);
  default:
    return (address - ~inverted_origin) / 16;
  }
}

static NOINLINE void *decode(uint64_t handle) {
  if (!handle) return NULL;
  switch ((enum encoding)scenario_numbers[0]) {
  case XOR_KEY:
    return (void *)(handle ^ KEY);
  case MULTIPLIED:
    return (void *)(handle * invert_odd(KEY));
  case BYTE_SWAPPED:
    return (void *)__builtin_bswap64(handle);
  default:
    return (void *)(~inverted_origin + handle * 16);
  }
}

struct record {
  struct record *next;
  uint64_t encoded_next;
  size_t serial;
  char fill[RECORD_BYTES - 3 * sizeof(size_t)];
};

/* Records and leaks have one size, and come through the same three wrappers. */
static NOINLINE void *allocate_checked(size_t size) { return new_filled(size, 'r'); }
static NOINLINE void *allocate_object(size_t size) {
  return opaque_pointer(allocate_checked(size));
}

static NOINLINE struct record *create_record(size_t serial) {
  struct record *record = allocate_object(sizeof *record);
  record->next = NULL;
  record->encoded_next = 0;
  record->serial = serial;
  return record;
}

static NOINLINE void leak_records(size_t bytes) {
  for (size_t i = 0; i < bytes / RECORD_BYTES; i++) create_record(SIZE_MAX)->fill[0] = '#';
}

static void verify_record(const struct record *record, size_t serial) {
  EXPECT(record->serial == serial && is_filled(record->fill, sizeof record->fill, 'r'));
}

static NOINLINE void wipe_dead_frames(void) {
  char frames[16 * KIB];
  explicit_bzero(frames, sizeof frames);
}

static uint64_t *handles;
static size_t handle_count;

static NOINLINE void add_records(size_t count) {
  if (!handles) handles = calloc(LARGE_COUNT, sizeof *handles);
  for (; count; count--, handle_count++)
    handles[handle_count] = encode(create_record(handle_count));
}

static void verify_records(void) {
  for (size_t i = 0; i < handle_count; i++) verify_record(decode(handles[i]), i);
}

/* ---- Bounded sets beside a leak, which must be reclaimed. ---- */

static void bounded_before_leak(void) {
  free(new_filled(8 * MIB, 0)); /* Ends the start-up phase, in which blocks have no site. */
  add_records(SMALL_COUNT);
  leak_records(LEAKED_BYTES);
  verify_records();
}

static void bounded_interleaved_with_leak(void) {
  for (size_t i = 0; i < SMALL_COUNT; i++) {
    leak_records(LEAKED_BYTES / SMALL_COUNT);
    add_records(1);
  }
  verify_records();
}

static void bounded_and_written_during_leak(void) {
  for (size_t i = 0; i < SMALL_COUNT; i++) {
    leak_records(LEAKED_BYTES / SMALL_COUNT);
    add_records(1);
    ((struct record *)decode(handles[i / 2]))->encoded_next++;
  }
  verify_records();
}

static NOINLINE void write_handle(FILE *file, size_t serial) {
  uint64_t handle = encode(create_record(serial));
  EXPECT(pwrite(fileno(file), &handle, sizeof handle, (off_t)(serial * sizeof handle)) > 0);
}

static NOINLINE void verify_handle_in(FILE *file, size_t serial) {
  uint64_t handle = 0;
  EXPECT(pread(fileno(file), &handle, sizeof handle, (off_t)(serial * sizeof handle)) > 0);
  verify_record(decode(handle), serial);
}

static void bounded_with_handles_in_file(void) {
  FILE *file = tmpfile();
  for (size_t i = 0; i < SMALL_COUNT; i++) {
    leak_records(LEAKED_BYTES / SMALL_COUNT);
    write_handle(file, i);
  }
  for (size_t i = 0; i < SMALL_COUNT; i++) verify_handle_in(file, i);
}

/* Each hidden record holds the only pointer to a block from the leaking site. */
static NOINLINE void add_holder(size_t index, struct record *member) {
  add_records(1);
  ((struct record *)decode(handles[index]))->next = member;
}

static void bounded_holding_leaking_site(void) {
  enum { LEAKS_PER_HOLDER = LEAKED_BYTES / SMALL_COUNT / RECORD_BYTES };
  for (size_t i = 0; i < (size_t)SMALL_COUNT * LEAKS_PER_HOLDER; i++) {
    struct record *member = create_record(i);
    if (opaque(i % LEAKS_PER_HOLDER) == 0) add_holder(i / LEAKS_PER_HOLDER, member);
  }
  verify_records();
  for (size_t i = 0; i < SMALL_COUNT; i++)
    verify_record(((struct record *)decode(handles[i]))->next, i * LEAKS_PER_HOLDER);
}

/* ---- Large sets. Each ends with a leak, which would overwrite whatever was reclaimed. ---- */

static void overwrite_reclaimed_blocks(void) {
  wipe_dead_frames();
  leak_records(100 * MIB);
}

static void large_unread(void) {
  add_records(LARGE_COUNT);
  overwrite_reclaimed_blocks();
  verify_records();
}

static NOINLINE void *create_noise(size_t bytes) {
  static uint64_t state = 1;
  uint64_t *words = new_filled(bytes, 0);
  for (size_t i = 0; i < bytes / sizeof *words; i++) words[i] = state = state * KEY + 1;
  return words;
}

static void large_beside_fluctuating_data(void) {
  void *volatile noise = NULL;
  for (unsigned seed = 1; handle_count < LARGE_COUNT;) {
    free(noise);
    noise = create_noise(64 * KIB + (size_t)rand_r(&seed) % (8 * MIB));
    add_records(LARGE_COUNT / 40);
  }
  verify_records();
}

static void large_beside_shrinking_data(void) {
  enum { STEP_COUNT = 100 };
  static void *volatile inputs[STEP_COUNT];
  for (size_t i = 0; i < STEP_COUNT; i++) inputs[i] = create_noise(200 * KIB);
  for (size_t i = 0; i < STEP_COUNT; i++) {
    add_records(LARGE_COUNT / STEP_COUNT);
    free(inputs[i]);
  }
  verify_records();
}

/* The table is copied to a new mapping whenever it is full. */
static void large_in_moving_table(void) {
  for (size_t capacity = 1024; handle_count < LARGE_COUNT; capacity += capacity / 2) {
    uint64_t *old = handles;
    handles = mmap(NULL, capacity * sizeof *handles, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(handles != MAP_FAILED);
    if (old) memcpy(handles, old, handle_count * sizeof *handles);
    if (old) munmap(old, handle_count * sizeof *handles);
    add_records(capacity - handle_count);
  }
  verify_records();
}

/* Each batch is held by plain pointers until it is complete. */
static void large_hidden_in_batches(void) {
  enum { BATCH_COUNT = 8, BATCH_LENGTH = LARGE_COUNT / BATCH_COUNT };
  handles = calloc(LARGE_COUNT, sizeof *handles);
  for (size_t batch = 0; batch < BATCH_COUNT; batch++) {
    void *volatile *plain = calloc(BATCH_LENGTH, sizeof *plain);
    for (size_t i = 0; i < BATCH_LENGTH; i++, handle_count++)
      handles[handle_count] = encode(plain[i] = create_record(handle_count));
    leak_records(20 * MIB);
    free((void *)plain);
    leak_records(20 * MIB);
  }
  verify_records();
}

static NOINLINE void push_record(uint64_t *head, size_t serial) {
  struct record *record = create_record(serial);
  record->next = decode(*head);
  *head = encode(record);
}

static void verify_chains(const uint64_t *heads, size_t chain_count, size_t record_count) {
  for (size_t chain = 0; chain < chain_count; chain++) {
    const struct record *record = decode(heads[chain]);
    for (size_t depth = record_count / chain_count; depth--; record = record->next)
      verify_record(record, depth * chain_count + chain);
  }
}

/* New handles overwrite old ones, so their number stops growing. */
static void grow_chains(size_t chain_count) {
  static uint64_t heads[CHAIN_COUNT];
  size_t record_count = LARGE_COUNT / chain_count * chain_count;
  for (size_t i = 0; i < record_count; i++) {
    push_record(&heads[i % chain_count], i);
    if (i % 50000 == 0) overwrite_reclaimed_blocks();
  }
  verify_chains(heads, chain_count, record_count);
}

static void large_list_with_hidden_head(void) { grow_chains(1); }
static void large_table_of_hidden_chains(void) { grow_chains(CHAIN_COUNT); }

static void large_structures_hidden_when_complete(void) {
  enum { STRUCTURE_COUNT = 10, LENGTH = LARGE_COUNT / STRUCTURE_COUNT * 2 };
  static uint64_t heads[STRUCTURE_COUNT];
  static struct record *volatile plain;
  for (size_t i = 0; i < STRUCTURE_COUNT; i++) {
    for (size_t serial = 0; serial < LENGTH; serial++) {
      struct record *record = create_record(serial);
      record->next = plain;
      plain = record;
    }
    heads[i] = encode(plain);
    plain = NULL;
    wipe_dead_frames();
  }
  overwrite_reclaimed_blocks();
  for (size_t i = 0; i < STRUCTURE_COUNT; i++) verify_chains(&heads[i], 1, LENGTH);
}

static void large_log_with_plain_tail(void) {
  static struct record *volatile tail;
  uint64_t head = 0;
  for (size_t i = 0; i < LARGE_COUNT; i++) {
    struct record *record = create_record(i);
    if (tail) tail->next = record;
    if (!tail) head = encode(record);
    tail = record;
  }
  overwrite_reclaimed_blocks();
  const struct record *record = decode(head);
  for (size_t i = 0; i < LARGE_COUNT; i++, record = record->next) verify_record(record, i);
}

/* The handles are in the hidden blocks themselves. */
static void large_list_with_encoded_links(void) {
  uint64_t head = 0;
  for (size_t i = 0; i < LARGE_COUNT; i++) {
    struct record *record = create_record(i);
    record->encoded_next = head;
    head = encode(record);
  }
  overwrite_reclaimed_blocks();
  for (size_t i = LARGE_COUNT; i--; head = ((struct record *)decode(head))->encoded_next)
    verify_record(decode(head), i);
}

/* No handle is in the process, so only the reads show that the records are in use. */
static void large_read_with_handles_in_file(void) {
  FILE *file = tmpfile();
  unsigned seed = 1;
  for (size_t i = 0; i < LARGE_COUNT; i++) {
    write_handle(file, i);
    if (i % 8 == 0) verify_handle_in(file, (size_t)rand_r(&seed) % (i + 1));
  }
}

static void large_overwriting_distinct_values(void) {
  handles = create_noise(LARGE_COUNT * sizeof *handles);
  large_unread();
}

static void large_blocks_unread(void) {
  enum { BLOCK_COUNT = 60 };
  static uint64_t blocks[BLOCK_COUNT];
  for (int i = 0; i < BLOCK_COUNT; i++) blocks[i] = encode(new_filled(3 * MIB, 'a' + i));
  for (int i = 0; i < BLOCK_COUNT; i++) EXPECT(is_filled(decode(blocks[i]), 3 * MIB, 'a' + i));
}

enum { THREAD_COUNT = 4 };

static void *add_share_of_records(void *first) {
  for (size_t i = (size_t)first; i < LARGE_COUNT; i += THREAD_COUNT)
    handles[i] = encode(create_record(i));
  return NULL;
}

static void large_from_threads(void) {
  pthread_t threads[THREAD_COUNT];
  handles = calloc(LARGE_COUNT, sizeof *handles);
  for (size_t i = 0; i < THREAD_COUNT; i++)
    EXPECT(pthread_create(&threads[i], NULL, add_share_of_records, (void *)i) == 0);
  for (size_t i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
  handle_count = LARGE_COUNT;
  overwrite_reclaimed_blocks();
  verify_records();
}

/* For `gleaner status`. */
static void large_then_wait(void) {
  add_records(LARGE_COUNT);
  puts("ready");
  fflush(stdout);
  pause();
}

SCENARIO_MAIN(SCENARIO(large_then_wait), SCENARIO(bounded_before_leak),
              SCENARIO(bounded_interleaved_with_leak), SCENARIO(bounded_and_written_during_leak),
              SCENARIO(bounded_with_handles_in_file), SCENARIO(bounded_holding_leaking_site),
              SCENARIO(large_unread), SCENARIO(large_beside_fluctuating_data),
              SCENARIO(large_beside_shrinking_data), SCENARIO(large_in_moving_table),
              SCENARIO(large_hidden_in_batches), SCENARIO(large_list_with_hidden_head),
              SCENARIO(large_table_of_hidden_chains),
              SCENARIO(large_structures_hidden_when_complete), SCENARIO(large_log_with_plain_tail),
              SCENARIO(large_list_with_encoded_links), SCENARIO(large_read_with_handles_in_file),
              SCENARIO(large_overwriting_distinct_values), SCENARIO(large_blocks_unread),
              SCENARIO(large_from_threads))
// NOLINTEND(clang-analyzer-unix.Malloc)
