/* The marker against a naive one, on seeded random graphs. */
#include "mark/mark.h"
#include "mark/pointers.h"

#include <sys/platform/x86.h>

#include "heap/sweep.h"
#include "os/cpu.h"
#include "support/bare_heap.h"
#include "support/command.h"
#include "support/seeded.h"

enum { MOST_NODES = 300000, ADDRESS_BYTES = 6 };
#define ROOT_BYTES (300 * KIB)

static struct node {
  struct range range;
  bool is_free;
  bool is_kept;
  bool is_reached;
} nodes[MOST_NODES];
static size_t node_count;
static struct cache *cache;
static bool decodes_pointers;
static _Alignas(PAGE_BYTES) char root_bytes[ROOT_BYTES];
static const struct range root_range = {(uintptr_t)root_bytes, (uintptr_t)root_bytes + ROOT_BYTES};

static struct range add_node(size_t size) {
  if (!cache) cache = cache_create();
  char *start = bare_allocate(cache, size, BLOCK_ALIGNMENT, true);
  struct range range = block_range(block_at((uintptr_t)start));
  memset(start, 0, range_size(range));
  nodes[node_count++] = (struct node){.range = range};
  return range;
}

static void store_word(uintptr_t at, uintptr_t word) { memcpy((void *)at, &word, sizeof word); }

/* Some address inside a random node, in one of the forms that count, anywhere in `holder`. */
static void plant_pointer(struct range holder) {
  struct range target = nodes[random_below(node_count)].range;
  uintptr_t places[] = {target.start, target.end - 1,
                        target.start + random_below(range_size(target))};
  uintptr_t address = places[random_below(COUNT_OF(places))];
  uintptr_t at = holder.start + random_below(range_size(holder) - ADDRESS_BYTES + 1);
  /* Across the boundary of a page, or of the parts into which long ranges are cut. */
  uintptr_t across = align_up(at, one_in(2) ? PAGE_BYTES : 128 * KIB) - random_below(8);
  if (one_in(3) && across >= at && across + ADDRESS_BYTES <= holder.end) at = across;
  /* Forms 4 and 5 must count only when they are decoded. */
  switch (random_below(decodes_pointers || one_in(16) ? 6 : 4)) {
  case 0:
    memcpy((void *)at, &address, ADDRESS_BYTES);
    break;
  case 1:
    store_word(align_down(at, 8), address | random_below(1 << 16) << 48);
    break;
  case 2:
    store_word(align_down(at, 8), cpu_scramble(address, cpu_scramble_guard()));
    break;
  case 4:
    store_word(align_down(at, 8), address | (random_below(1 << 17) | 1) << 47);
    break;
  case 5:
    store_word(align_down(at, 8), address >> (2 + random_below(3)));
    break;
  default:
    store_word(align_down(at, 8), address);
  }
}

static int by_address(const void *a, const void *b) {
  const struct range *left = a, *right = b;
  return (left->start >= right->end) - (left->end <= right->start);
}

static struct node *pending[MOST_NODES];
static size_t pending_count;

static void naively_reach(uintptr_t address) {
  if (address < nodes[0].range.start || address >= nodes[node_count - 1].range.end) return;
  struct node *node =
      bsearch(&(struct range){address, address + 1}, nodes, node_count, sizeof *nodes, by_address);
  if (!node || node->is_free || node->is_reached) return;
  node->is_reached = true;
  pending[pending_count++] = node;
}

static void naively_scan(struct range range) {
  for (uintptr_t at = range.start; at + ADDRESS_BYTES <= range.end; at++) {
    uintptr_t word = 0;
    memcpy(&word, (void *)at, ADDRESS_BYTES);
    naively_reach(word);
    if (at % sizeof word) continue;
    memcpy(&word, (void *)at, sizeof word);
    naively_reach(cpu_unscramble(word, cpu_scramble_guard()));
    if (!decodes_pointers) continue;
    naively_reach(word & ADDRESS_MASK >> 1);
    for (unsigned shift = 2; shift <= 4 && word <= ADDRESS_MASK; shift++)
      naively_reach(word << shift);
  }
}

static void naively_mark(void) {
  qsort(nodes, node_count, sizeof *nodes, by_address);
  naively_scan(root_range);
  for (size_t i = 0; i < node_count; i++)
    if (nodes[i].is_kept) naively_reach(nodes[i].range.start);
  while (pending_count) naively_scan(pending[--pending_count]->range);
}

static void assert_agreement(unsigned markers) {
  cr_assert(mark_prepare());
  bare_pause();
  mark_decode_pointers(decodes_pointers);
  mark_from(&(struct root){.range = root_range, .kind = ROOT_ANONYMOUS}, 1, markers);
  size_t reached = 0, wrong = 0;
  for (size_t i = 0; i < node_count; i++) {
    uint8_t colour = *block_state(block_at(nodes[i].range.start)) & STATE_COLOUR;
    wrong += colour != (nodes[i].is_reached ? STATE_REACHED : 0);
    reached += nodes[i].is_reached;
  }
  struct sweep_totals totals;
  sweep(&(struct sweep_plan){.action = SWEEP_KEEP_ALL}, &totals);
  bare_resume();
  cr_assert_eq(wrong, 0, "%zu of %zu blocks differ with %u markers", wrong, node_count, markers);
  cr_assert(reached > node_count / 10 && reached < node_count, "a trivial graph");
}

static void assert_agreement_on_any_count(void) {
  naively_mark();
  const unsigned counts[] = {1, 2, 5};
  for (size_t i = 0; i < COUNT_OF(counts); i++) assert_agreement(counts[i]);
}

/* Sparse, so that most reachable blocks hang on a single pointer. */
static void check_random_graph(unsigned seed) {
  srandom(seed);
  for (size_t i = 0; i < 20000; i++) add_node(random_magnitude(one_in(100) ? 20 : 9));
  add_node(5 * MIB);
  store_word(root_range.start, nodes[node_count - 1].range.start);
  for (size_t i = 0; i < 300; i++) plant_pointer(root_range);
  for (struct node *node = nodes; node < nodes + node_count; node++)
    for (size_t i = random_below(3) + range_size(node->range) / (16 * KIB); i > 0; i--)
      plant_pointer(node->range);
  /* Freed blocks still hold their pointers, which must not be followed. */
  for (struct node *node = nodes; node < nodes + node_count; node++) {
    struct block block = block_at(node->range.start);
    if (one_in(500)) {
      heap_keep(block);
      node->is_kept = true;
    } else if (block.index % 16 == 1) {
      node->is_free = heap_free(cache, block, (void *)node->range.start);
    }
  }
  assert_agreement_on_any_count();
}

Test(mark, agrees_on_random_graph_1, .timeout = 120) { check_random_graph(1); }
Test(mark, agrees_on_random_graph_2, .timeout = 120) { check_random_graph(2); }
Test(mark, agrees_on_random_graph_3, .timeout = 120) { check_random_graph(3); }

Test(mark, agrees_when_decoding, .timeout = 120) {
  decodes_pointers = true;
  check_random_graph(5);
}

/* A chain whose every link leaves many edges behind, far more in all than a marker's stack holds.
 */
Test(mark, agrees_when_the_stack_overflows, .timeout = 120) {
  enum { LINKS = 1000, LEAVES = 120 };
  uintptr_t slot = root_range.start;
  for (size_t i = 0; i < LINKS; i++) {
    struct range link = add_node((LEAVES + 1) * sizeof slot);
    store_word(slot, link.start);
    for (slot = link.start; slot < link.start + LEAVES * sizeof slot; slot += sizeof slot) {
      struct range leaf = add_node(sizeof slot);
      store_word(slot, leaf.start);
      store_word(leaf.start, add_node(sizeof slot).start);
    }
    add_node(sizeof slot);
  }
  assert_agreement_on_any_count();
}

static void count_pointer(uintptr_t address, void *count) {
  *(size_t *)count += address == nodes[0].range.start;
}

Test(mark, finds_a_pointer_at_each_place_in_a_range_of_each_shape) {
  uintptr_t address = add_node(1).start;
  uintptr_t boundary = root_range.start + PAGE_BYTES;
  cr_assert(mark_prepare());
  bare_pause();
  for (uintptr_t start = boundary - 72; start < boundary + 40; start += sizeof start) {
    for (uintptr_t end = start + sizeof end; end < boundary + 80; end += sizeof end) {
      for (uintptr_t at = start; at + ADDRESS_BYTES <= end; at++) {
        size_t count = 0;
        memcpy((void *)at, &address, ADDRESS_BYTES);
        mark_each_pointer((struct range){start, end}, count_pointer, &count);
        memset((void *)at, 0, ADDRESS_BYTES);
        assert_quietly(count > 0, "%#lx in %#lx-%#lx", at, start, end);
      }
    }
  }
  bare_resume();
}

/* The scanner's filter looks at bytes 4 and 5 of an address, which then vary. */
Test(mark, agrees_in_a_heap_beyond_4_gib, .timeout = 120) {
  decodes_pointers = true;
  cache = cache_create();
  for (size_t i = 0; i < 100; i++) add_node(random_magnitude(8));
  for (size_t i = 0; i < 9; i++) bare_allocate(cache, GIB, BLOCK_ALIGNMENT, false);
  check_random_graph(4);
}

Test(mark, agrees_without_avx2, .timeout = 300) {
  if (!CPU_FEATURE_ACTIVE(AVX2)) return; /* The other tests have used the baseline loops. */
  assert_status(RUN(ARGS(build_path("test/unit/mark/suite"), "--jobs=1"),
                    .env = ARGS("GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2")),
                0);
}
