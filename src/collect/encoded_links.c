#include "collect/encoded_links.h"

#include "base/check.h"
#include "heap/site_blocks.h"
#include "os/cpu.h"
#include "os/fault.h"

enum {
  SAMPLE_COUNT = 64,
  MIN_SAMPLE_COUNT = 16,
  EXAMINED_WORD_COUNT = 32, /* From the start of a block. */
  MAX_SHIFT = 4,            /* Blocks are aligned to 16 bytes. */
};

struct sample {
  uintptr_t previous;
  uintptr_t next;
  uint64_t words[EXAMINED_WORD_COUNT];
};

static struct {
  site_id site;
  size_t interval; /* Between samples, in blocks. */
  size_t rank;     /* Of the next block to be visited. */
  uintptr_t latest[2];
  size_t count;
  struct sample samples[SAMPLE_COUNT];
} * sampling;

/* Not a static variable, which would be scanned as a root. */
static struct region sampling_memory = {.limit = sizeof *sampling};

static void add_sample(uintptr_t previous, uintptr_t address, uintptr_t next) {
  struct sample *sample = &sampling->samples[sampling->count];
  *sample = (struct sample){previous, next, {0}};
  const struct span *span = span_at(address);
  CHECK(span);
  size_t size = min_size(span->block_size, sizeof sample->words);
  sampling->count += fault_copy(sample->words, (const void *)address, size);
}

static void sample_blocks(struct span *span, size_t group, struct site_blocks blocks) {
  if (blocks.site != sampling->site) return;
  for (uint64_t rest = blocks.blocks; rest && sampling->count < SAMPLE_COUNT; rest &= rest - 1) {
    uintptr_t address = span_block(span, group + lowest_bit(rest)).start;
    if (sampling->rank++ == 2 + sampling->count * sampling->interval)
      add_sample(sampling->latest[0], sampling->latest[1], address);
    sampling->latest[0] = sampling->latest[1];
    sampling->latest[1] = address;
  }
}

enum link_operation { LINK_XOR, LINK_ADD, LINK_SUBTRACT, LINK_OPERATION_COUNT };
enum link_target { TARGET_PREVIOUS, TARGET_NEXT, TARGET_BOTH, TARGET_COUNT };

/* A hypothesis: field = (target's address >> shift) `operation` key, in `width` bytes. */
struct link_form {
  size_t offset;
  size_t width;
  unsigned shift;
  enum link_operation operation;
  enum link_target target;
};

static uint64_t read_field(const struct sample *sample, struct link_form form) {
  uint64_t field = 0;
  memcpy(&field, (const char *)sample->words + form.offset, form.width);
  return field;
}

static uint64_t derive_key(const struct sample *sample, struct link_form form) {
  uint64_t field = read_field(sample, form);
  uint64_t target = ((form.target != TARGET_NEXT ? sample->previous : 0) ^
                     (form.target != TARGET_PREVIOUS ? sample->next : 0)) >>
                    form.shift;
  uint64_t key = form.operation == LINK_XOR   ? field ^ target
                 : form.operation == LINK_ADD ? field - target
                                              : field + target;
  return form.width == sizeof(uint32_t) ? (uint32_t)key : key;
}

/* A serial number also fits one key, but only until the addresses have a gap. So nearly all samples
 * must fit, or else hold one other value, which stands for NULL. A constant field fits no key. */
static bool fits_key(struct link_form form, const struct sample *anchor) {
  uint64_t key = derive_key(anchor, form);
  uint64_t previous_field = 0;
  size_t link_count = 0;
  size_t other_count = 0;
  for (const struct sample *sample = sampling->samples;
       sample < sampling->samples + sampling->count; sample++) {
    uint64_t field = read_field(sample, form);
    if (derive_key(sample, form) == key) {
      link_count += field != read_field(anchor, form);
    } else if (field != previous_field) {
      if (++other_count > sampling->count / 8) return false;
      previous_field = field;
    }
  }
  return link_count >= sampling->count / 4;
}

static bool is_link_field(size_t offset, size_t width) {
  enum { ANCHOR_COUNT = 4 };
  struct link_form form = {.offset = offset, .width = width};
  size_t change_count = 0;
  for (size_t i = 1; i < sampling->count; i++)
    change_count +=
        read_field(&sampling->samples[i], form) != read_field(&sampling->samples[i - 1], form);
  if (change_count < sampling->count / 4) return false;
  for (form.shift = 0; form.shift <= MAX_SHIFT; form.shift++)
    for (form.operation = 0; form.operation < LINK_OPERATION_COUNT; form.operation++)
      for (form.target = 0; form.target < TARGET_COUNT; form.target++)
        for (size_t i = 0; i < ANCHOR_COUNT; i++)
          if (fits_key(form, &sampling->samples[i * sampling->count / ANCHOR_COUNT])) return true;
  return false;
}

/* The halves of a plain pointer would pass for a link of 32 bits. */
static bool holds_plain_pointers(size_t word_index) {
  for (size_t i = 0; i < sampling->count; i++)
    if (heap_covers(sampling->samples[i].words[word_index] & ADDRESS_MASK)) return true;
  return false;
}

bool encoded_links_detect(site_id site, size_t unreachable_count) {
  if (!region_reserve(&sampling_memory, sizeof *sampling)) return true;
  sampling = (void *)sampling_memory.base;
  sampling->site = site;
  /* Odd, so that it does not meet the same position in each node of a regular tree. */
  sampling->interval = excess(unreachable_count / SAMPLE_COUNT, 1) | 1;
  sampling->rank = sampling->count = 0;
  site_blocks_visit_unconfirmed(sample_blocks);
  for (size_t i = 0; sampling->count >= MIN_SAMPLE_COUNT && i < EXAMINED_WORD_COUNT; i++) {
    size_t offset = i * sizeof(uint64_t);
    if (!holds_plain_pointers(i) &&
        (is_link_field(offset, sizeof(uint64_t)) || is_link_field(offset, sizeof(uint32_t)) ||
         is_link_field(offset + sizeof(uint32_t), sizeof(uint32_t))))
      return true;
  }
  return false;
}
