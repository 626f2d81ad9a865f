/* Built twice, into the same code but for the size of a frame and of the block that it loses. */
#include <stdlib.h>

#ifndef PLUGIN_BYTES
#define PLUGIN_BYTES 200
#endif

__attribute__((visibility("default"))) void lose_in_plugin(void);

void lose_in_plugin(void) {
  char room[PLUGIN_BYTES];
  __asm__ volatile("" : : "r"(room), "r"(malloc(sizeof room)) : "memory");
} // NOLINT(clang-analyzer-unix.Malloc)
