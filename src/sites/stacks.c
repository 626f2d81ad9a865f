#include "sites/stacks.h"

/* The tree and its index take about 60 bytes a node. Beyond the first bound, new stacks keep few
 * enough frames that a program can have only so many. */
enum { ROOM_FOR_WHOLE_STACKS = 1 << 24, ROOM_FOR_ALL = 1 << 26, FRAMES_WHEN_CROWDED = 8 };

static struct region nodes = {.limit = ROOM_FOR_ALL * sizeof(struct stack)};
static uint32_t count = 1;
static uint32_t generation;
static struct table by_hash = {.memory.limit = 8 * GIB};

struct stack *stacks_at(uint32_t stack) {
  return (struct stack *)nodes.base + stack;
}

static uint64_t key_of(uint64_t sum) { return stack_hash_get_key((struct stack_hash){.sum = sum}); }

uint32_t stacks_find(struct stack_hash hash) {
  return (uint32_t)table_get(&by_hash, stack_hash_get_key(hash));
}

static uint32_t add_node(uint64_t key, packed_frame frame, uint32_t callers) {
  if (!region_reserve(&nodes, (count + 1) * sizeof(struct stack))) return 0;
  *stacks_at(count) = (struct stack){.frame = frame, .callers = callers, .generation = generation};
  return table_put(&by_hash, key, count) ? count++ : 0;
}

uint32_t stacks_add(const packed_frame *frames, size_t depth) {
  if (count >= ROOM_FOR_WHOLE_STACKS) depth = min_size(depth, FRAMES_WHEN_CROWDED);
  static uint64_t sums[SITE_MAX_FRAMES + 1]; /* Of the frames from each index outwards. */
  sums[depth] = 0;
  for (size_t i = depth; i--;) sums[i] = frame_hash(frames[i]) + sums[i + 1] * HASH_MULTIPLIER;
  uint32_t stack = 0;
  size_t missing = 0;
  while (missing < depth && !(stack = (uint32_t)table_get(&by_hash, key_of(sums[missing]))))
    missing++;
  while (missing-- && (stack = add_node(key_of(sums[missing]), frames[missing], stack))) continue;
  return stack;
}

void stacks_begin_generation(void) {
  generation++;
  table_clear(&by_hash);
}

static const struct stack *node_of(uint32_t stack) { return stack ? stacks_at(stack) : NULL; }

size_t site_frames(uint32_t site, struct site_frame *frames) {
  size_t depth = 0;
  const struct stack *node = node_of(site >> SITE_ALLOCATOR_BITS);
  for (; node && depth < SITE_MAX_FRAMES; node = node_of(node->callers))
    frames[depth++] = frame_unpack(node->frame);
  return depth;
}

uint32_t site_generation(uint32_t site) {
  const struct stack *node = node_of(site >> SITE_ALLOCATOR_BITS);
  return node ? node->generation : 0;
}
