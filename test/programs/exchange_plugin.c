/* A plugin that takes over its caller's block, and hands back one of its own. */
#include <stdlib.h>
#include <string.h>

__attribute__((visibility("default"))) char *plugin_exchange(char *text) {
  size_t size = strlen(text) + 1;
  char *grown = realloc(text, 100 * size);
  char *copy = malloc(size);
  if (!grown || !copy) abort();
  memcpy(copy, grown, size);
  free(grown);
  return copy;
}
