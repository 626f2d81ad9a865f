#include "report/queues.h"

GHashTable *queues_new(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
}

void queues_push(GHashTable *queues, char *key, void *item) {
  GQueue *queue = g_hash_table_lookup(queues, key);
  if (queue)
    g_free(key);
  else
    g_hash_table_insert(queues, key, queue = g_queue_new());
  g_queue_push_tail(queue, item);
}
