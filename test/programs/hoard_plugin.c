#include <stdlib.h>

void *plugin_cache;
__thread void *plugin_local;

__attribute__((visibility("default"))) void plugin_hoard(void) {
  plugin_cache = malloc(401);
  plugin_local = malloc(402);
}
