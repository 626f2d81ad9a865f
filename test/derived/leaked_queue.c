/* Leaks the nodes of a queue while a blocked thread's frame holds pointers and integers whose sums
 * are addresses of nodes. The peak resident size shows whether such a sum retains the queue.
 *
 * Usage: leaked_queue NODE_BYTES */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"

#define LEAK_BYTES (512 * MIB)

struct node {
  struct node *next;
};

static size_t node_bytes;
static struct node *volatile tail;

static void *advance_queue(void *unused) {
  for (size_t leaked = 0; leaked < LEAK_BYTES; leaked += node_bytes) {
    struct node *node = malloc(node_bytes);
    if (!node) abort();
    memset(node, 0, node_bytes);
    if (tail) tail->next = node;
    tail = node;
  }
  return unused;
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  node_bytes = strtoul(argv[1], NULL, 0);
  char *buffer = malloc(100);
  const volatile uintptr_t words[] = {(uintptr_t)buffer, (uintptr_t)buffer + 8, 50000, 300000, MIB};
  pthread_t thread;
  if (pthread_create(&thread, NULL, advance_queue, NULL) != 0 || pthread_join(thread, NULL) != 0)
    abort();
  free((void *)words[0]);
  return 0;
}
