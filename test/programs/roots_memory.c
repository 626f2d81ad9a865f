/* The only pointer to a block lies in each kind of memory. */
#include <sys/shm.h>
#include <sys/syscall.h>

#include "survivor.h"

#define BIG (8 * MIB)

static void data_segments(void) {
  static char *volatile initialised[PAGE] = {"data"};
  static char *volatile zeroed[PAGE];
  check_slot(&initialised[PAGE / 2]);
  check_slot(&zeroed[PAGE / 2]);
}

static void program_break(void) { check_slot((char *)sbrk(2L * PAGE) + PAGE); }
static void private_anonymous(void) { check_slot(map_pages(BIG, MAP_PRIVATE, -1) + BIG / 2); }

static void private_zero_device(void) {
  check_slot(map_pages(BIG, MAP_PRIVATE, open("/dev/zero", O_RDWR)) + BIG / 2);
}

static void private_file(void) {
  check_slot(map_pages(BIG, MAP_PRIVATE, new_file("data", BIG)) + BIG / 2);
}

static void huge_pages(void) {
  char *start =
      mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
  NEEDS(start != MAP_FAILED);
  check_slot(start + MIB);
}

/* Between a file's page and an anonymous one, as between .data and .bss; and the other way. */
static void across_mappings(void) {
  char *pages = map_pages(3L * PAGE, MAP_PRIVATE, -1);
  EXPECT(mmap(pages + PAGE, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
              new_file("data", PAGE), 0) != MAP_FAILED);
  for (int before = 1; before < 8; before++) {
    check_slot(pages + PAGE - before);
    check_slot(pages + 2L * PAGE - before);
  }
}

static char *page_of_slot(void) { return (char *)align_down(~hidden_slot, PAGE); }

/* Shared data outlives its entry in the page table, and a file's even the page cache. */
static int file_to_evict = -1;

static void put_and_unmap_page(char *block) {
  put_in_slot(block);
  EXPECT(madvise(page_of_slot(), PAGE, MADV_DONTNEED) == 0);
  if (file_to_evict < 0) return;
  EXPECT(fdatasync(file_to_evict) == 0);
  EXPECT(posix_fadvise(file_to_evict, 0, 0, POSIX_FADV_DONTNEED) == 0);
}

static void check_shared(char *slot) {
  check_slot(slot);
  check_holder(put_and_unmap_page, take_from_slot);
}

static void shared_anonymous(void) { check_shared(map_pages(BIG, MAP_SHARED, -1) + BIG / 2); }

static void shared_memfd(void) {
  int file = with_size(memfd_create("data", 0), BIG);
  char *start = map_pages(BIG, MAP_SHARED, file);
  close(file);
  check_shared(start + BIG / 2);
}

static void system_v_segment(void) {
  int segment = shmget(IPC_PRIVATE, BIG, 0600);
  NEEDS(segment >= 0);
  char *start = shmat(segment, NULL, 0);
  EXPECT(shmctl(segment, IPC_RMID, NULL) == 0 && start != MAP_FAILED);
  check_shared(start + BIG / 2);
}

static void posix_segment(void) {
  char name[32];
  snprintf(name, sizeof name, "/gleaner-test-%d", getpid());
  int file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
  NEEDS(file >= 0);
  shm_unlink(name);
  check_shared(map_pages(BIG, MAP_SHARED, with_size(file, BIG)) + BIG / 2);
}

static void secret_memory(void) {
  int file = (int)syscall(SYS_memfd_secret, 0);
  NEEDS(file >= 0);
  check_slot(map_pages(PAGE, MAP_SHARED, with_size(file, PAGE)));
}

/* From an offset; by name, then by descriptor alone, then by neither. */
static void shared_file(void) {
  file_to_evict = new_file("odd name\n (deleted)", 2 * BIG);
  char *start = mmap(NULL, BIG, PROT_READ | PROT_WRITE, MAP_SHARED, file_to_evict, BIG);
  EXPECT(start != MAP_FAILED);
  check_shared(start + MIB);
  EXPECT(rename("odd name\n (deleted)", "data") == 0);
  check_shared(start + 2 * MIB);
  EXPECT(unlink("data") == 0);
  check_shared(start + 3 * MIB);
  close(file_to_evict);
  file_to_evict = -1;
  check_shared(start + 4 * MIB);
}

static int protection;

static void put_and_protect(char *block) {
  put_in_slot(block);
  EXPECT(mprotect(page_of_slot(), PAGE, protection) == 0);
}

/* The kernel can read a page into a file only if the program could. */
static char *unprotect_and_take(void) {
  static int sink = -1;
  if (sink < 0) sink = memfd_create("sink", 0);
  if (protection == PROT_NONE) EXPECT(write(sink, page_of_slot(), 1) == -1);
  if (protection == PROT_READ) EXPECT(getcwd(page_of_slot(), PAGE) == NULL);
  EXPECT(mprotect(page_of_slot(), PAGE, PROT_READ | PROT_WRITE) == 0);
  return take_from_slot();
}

static void check_protections(const char *slot) {
  const int protections[] = {PROT_READ, PROT_NONE, PROT_WRITE, PROT_EXEC};
  hidden_slot = ~(uintptr_t)slot;
  for (size_t i = 0; i < COUNT_OF(protections); i++) {
    protection = protections[i];
    /* A file system mounted noexec refuses the last. */
    if (mprotect(page_of_slot(), PAGE, protection) != 0) continue;
    EXPECT(mprotect(page_of_slot(), PAGE, PROT_READ | PROT_WRITE) == 0);
    check_holder(put_and_protect, unprotect_and_take);
  }
}

static void protected_mappings(void) {
  check_protections(map_pages(BIG, MAP_PRIVATE, -1) + MIB);
  check_protections(map_pages(BIG, MAP_SHARED, -1) + MIB);
  check_protections(map_pages(BIG, MAP_PRIVATE, new_file("private", BIG)) + MIB);
  check_protections(map_pages(BIG, MAP_SHARED, new_file("shared", BIG)) + MIB);
}

static char *volatile blocks[3];

static void protected_blocks(void) {
  const size_t sizes[] = {3L * PAGE, 100 * KIB, BIG};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    blocks[i] = aligned_alloc(PAGE, sizes[i]);
    check_protections(blocks[i] + PAGE);
  }
}

static void file_mapped_over_a_block(void) {
  const int kinds[] = {MAP_PRIVATE, MAP_SHARED};
  for (size_t i = 0; i < COUNT_OF(kinds); i++) {
    blocks[i] = aligned_alloc(PAGE, BIG);
    EXPECT(mmap(blocks[i] + MIB, MIB, PROT_READ | PROT_WRITE, kinds[i] | MAP_FIXED,
                new_file("data", MIB), 0) != MAP_FAILED);
    check_slot(blocks[i] + MIB + PAGE);
  }
}

/* Written through one view, and read through another that never was writable. */
static int viewed_file;
static char **view;

static void put_through_other_view(char *block) {
  char *writable = map_pages(PAGE, MAP_SHARED, viewed_file);
  *(char **)writable = block;
  EXPECT(munmap(writable, PAGE) == 0);
}

static char *take_from_view(void) {
  char *block = *view;
  put_through_other_view(NULL);
  return block;
}

static void read_only_view_of_memory(void) {
  viewed_file = with_size(memfd_create("data", 0), PAGE);
  view = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, viewed_file, 0);
  check_holder(put_through_other_view, take_from_view);
}

static void put_protect_and_move(char *block) {
  put_and_protect(block);
  static uintptr_t place = (uintptr_t)1 << 33;
  place += 64 * MIB;
  char *free_space = mmap((void *)place, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *moved = mremap(page_of_slot(), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, free_space);
  EXPECT(moved == free_space);
  hidden_slot = ~(uintptr_t)moved;
}

static void protected_and_moved(void) {
  protection = PROT_READ;
  hidden_slot = ~(uintptr_t)map_pages(PAGE, MAP_SHARED, new_file("data", PAGE));
  check_holder(put_protect_and_move, unprotect_and_take);
}

static int key;

static void put_and_deny(char *block) {
  put_in_slot(block);
  EXPECT(pkey_set(key, PKEY_DISABLE_ACCESS) == 0);
}

static char *allow_and_take(void) {
  EXPECT(pkey_get(key) == PKEY_DISABLE_ACCESS && pkey_set(key, 0) == 0);
  return take_from_slot();
}

static void protection_keys(void) {
  key = pkey_alloc(0, 0);
  NEEDS(key >= 0);
  blocks[0] = aligned_alloc(PAGE, 3L * PAGE);
  char *pages[] = {map_pages(PAGE, MAP_PRIVATE, -1), blocks[0]};
  for (size_t i = 0; i < COUNT_OF(pages); i++) {
    EXPECT(pkey_mprotect(pages[i], PAGE, PROT_READ | PROT_WRITE, key) == 0);
    hidden_slot = ~(uintptr_t)pages[i];
    check_holder(put_and_deny, allow_and_take);
  }
}

SCENARIO_MAIN(SCENARIO(data_segments), SCENARIO(program_break), SCENARIO(private_anonymous),
              SCENARIO(private_zero_device), SCENARIO(private_file), SCENARIO(huge_pages),
              SCENARIO(across_mappings), SCENARIO(shared_anonymous), SCENARIO(shared_memfd),
              SCENARIO(system_v_segment), SCENARIO(posix_segment), SCENARIO(secret_memory),
              SCENARIO(shared_file), SCENARIO(protected_mappings), SCENARIO(protected_blocks),
              SCENARIO(file_mapped_over_a_block), SCENARIO(read_only_view_of_memory),
              SCENARIO(protected_and_moved), SCENARIO(protection_keys))
