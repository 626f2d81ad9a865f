/* The rule for each return address that has been met. */
#ifndef GLEANER_SITES_RULES_H
#define GLEANER_SITES_RULES_H

#include <string.h>

#include "os/table.h"
#include "sites/rule_x86_64.h"

extern INTERNAL struct table rules_known;

/* The rule has MODULE_NONE, and is not stored, for generated code (RULE_NO_TABLE) and on re-entry
 * or lack of memory (RULE_OUTERMOST). */
struct rule rules_learn(uintptr_t return_address);

static inline struct rule rule_unpack(uint64_t word) {
  struct rule rule;
  memcpy(&rule, &word, sizeof rule);
  return rule;
}

/* Takes the writer's lock the first time that it sees an address, which is not 0. */
static inline struct rule rules_find(uintptr_t return_address) {
  uint64_t word = table_get(&rules_known, return_address);
  return LIKELY(word) ? rule_unpack(word) : rules_learn(return_address);
}

/* Returns the code of the function that `return_address` returns to, or an empty range. */
struct range rules_find_function(uintptr_t return_address);

/* Gives RULE_ENDS_CONTEXT to the future rules of the program's `main`. Call before it runs. */
void rules_set_main(uintptr_t main);

/* The rest needs the writer's lock. */

/* Sets RULE_ENDS_CONTEXT for one address. Returns false if it was set, or there is no such rule. */
bool rules_mark_context_end(uintptr_t return_address);

/* Sets RULE_ENDS_CONTEXT for all present and future rules of `function`. Returns false if no
 * present rule changed. */
bool rules_mark_recursive(struct range function, uint16_t module);

/* For a module that has been unloaded. */
void rules_forget(uint16_t module);

#endif
