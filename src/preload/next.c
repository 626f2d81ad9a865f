#include "preload/next.h"

#include "os/symbols.h"

#define NEXT_NAME(name) #name,
/* Not pointers, which the loader would have to relocate. */
static const char names[][32] = {EACH_NEXT(NEXT_NAME)};
static void *_Atomic functions[NEXT_COUNT];

void *next_function(enum next_function which) {
  if (!functions[which]) functions[which] = symbols_find_from(own_module()->l_next, names[which]);
  return functions[which];
}
