/* A server with a bug: it keeps the latest replies in a cache, and forgets to free those that it
 * evicts. It knows nothing of Gleaner. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { REQUESTS = 500000, CACHED_REPLIES = 4000, REPLY_BYTES = 1000, LETTERS = 26 };

static char *cache[CACHED_REPLIES];

int main(void) {
  unsigned long checksum = 0;
  for (int request = 0; request < REQUESTS; request++) {
    char **slot = &cache[request % CACHED_REPLIES];
    if (*slot) checksum += (unsigned char)(*slot)[request % REPLY_BYTES];
    *slot = malloc(REPLY_BYTES); /* The bug: the old reply is not freed. */
    if (!*slot) return EXIT_FAILURE;
    memset(*slot, 'a' + request % LETTERS, REPLY_BYTES);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("served %d requests, checksum %lu, peak memory %ld MiB\n", REQUESTS, checksum,
         usage.ru_maxrss / 1024);
  return EXIT_SUCCESS;
}
