/* Built as two modules with identical code. */
#include <stdlib.h>

__attribute__((visibility("default"))) void *allocate_in_plugin(void);

void *allocate_in_plugin(void) {
  void *block = malloc(1);
  __asm__ volatile("" : "+r"(block)); /* Prevents a tail call. */
  return block;
}
