/* A program whose allocator is its own, so that Gleaner sees none of its blocks. */
#include <stdlib.h>
#include <string.h>

#define PUBLIC __attribute__((visibility("default")))

static _Alignas(16) char arena[1 << 20];
static size_t used;

PUBLIC void *malloc(size_t size) {
  void *block = arena + used;
  used += size / 16 * 16 + 16;
  return used <= sizeof arena ? block : NULL;
}

PUBLIC void *calloc(size_t count, size_t size) { return malloc(count * size); }

PUBLIC void *realloc(void *old, size_t size) {
  void *block = malloc(size);
  return block && old ? memmove(block, old, size) : block;
}

PUBLIC void free(void *block) { (void)block; }

int main(void) { return !strdup("lost"); } // NOLINT(clang-analyzer-unix.Malloc)
