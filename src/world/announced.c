#include "world/announced.h"

static THREAD_LOCAL volatile struct announcement current;

/* Never 0. */
static uint64_t digest_of(const long arguments[CALL_ARGUMENTS]) {
  uint64_t digest = 0;
  for (size_t i = 0; i < CALL_ARGUMENTS; i++)
    digest = (digest + (uint64_t)arguments[i]) * HASH_MULTIPLIER;
  return digest | 1;
}

struct announcement announce_call(long number, const long arguments[CALL_ARGUMENTS]) {
  struct announcement earlier = current;
  current = (struct announcement){number, digest_of(arguments)};
  return earlier;
}

void announcement_restore(struct announcement earlier) { current = earlier; }

long announced_number(const long arguments[CALL_ARGUMENTS]) {
  return current.digest == digest_of(arguments) ? current.number : CALL_UNKNOWN;
}
