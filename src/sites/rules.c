#include "sites/rules.h"

#include "sites/modules.h"
#include "sites/stacks.h"
#include "sites/writer.h"

_Static_assert(sizeof(struct rule) == sizeof(uint64_t), "a rule is a table's value");

struct table rules_known = {.memory.limit = 4 * GIB};

/* The keys that have a rule, so that a module's can be found without a pass over the table. */
struct learnt {
  uintptr_t return_address;
  uint16_t module;
};

static struct region learnt = {.limit = GIB};

/* A set, keyed by the packed_frame of a function's start. */
static struct table recursive_functions = {.memory.limit = GIB};

static _Atomic uintptr_t main_address;

void rules_set_main(uintptr_t main) { main_address = main; }

/* Needs the writer's lock. The kind is 0 if there is no rule. */
static struct rule load_rule(uintptr_t return_address) {
  return rule_unpack(table_get(&rules_known, return_address));
}

static uint64_t pack_rule(struct rule rule) {
  uint64_t word;
  memcpy(&word, &rule, sizeof word);
  return word;
}

/* The call may be its function's last instruction, so lookups use the byte before. */
static uintptr_t get_call_address(uintptr_t return_address) { return return_address - 1; }

static struct rule add_rule(uintptr_t return_address, const struct dl_find_object *object) {
  uint16_t module = modules_number(object);
  struct learnt *key = module == MODULE_NONE ? NULL : region_append(&learnt, sizeof *key);
  if (!key) return (struct rule){.kind = RULE_OUTERMOST};
  *key = (struct learnt){return_address, module};
  struct rule rule = {.kind = RULE_NO_TABLE};
  struct fde fde;
  if (eh_frame_find_fde(get_call_address(return_address), object, &fde)) {
    rule = rule_learn(return_address, object, &fde);
    if (fde.code.start == main_address ||
        table_get(&recursive_functions, frame_pack(fde.code.start, module)))
      rule.kind |= RULE_ENDS_CONTEXT;
  }
  rule.module = module;
  if (!table_put(&rules_known, return_address, pack_rule(rule))) learnt.used -= sizeof *key;
  return rule;
}

struct rule rules_learn(uintptr_t return_address) {
  struct dl_find_object object;
  /* Nothing tells us when generated code goes away, so nothing is kept about it. */
  if (_dl_find_object((void *)get_call_address(return_address), &object) != 0)
    return (struct rule){.kind = RULE_NO_TABLE};
  if (!writer_enter()) return (struct rule){.kind = RULE_OUTERMOST};
  struct rule rule = load_rule(return_address);
  if (!rule.kind) rule = add_rule(return_address, &object);
  writer_leave();
  return rule;
}

struct range rules_find_function(uintptr_t return_address) {
  uintptr_t call = get_call_address(return_address);
  struct dl_find_object object;
  struct fde fde;
  bool is_found =
      _dl_find_object((void *)call, &object) == 0 && eh_frame_find_fde(call, &object, &fde);
  return is_found ? fde.code : (struct range){0, 0};
}

bool rules_mark_context_end(uintptr_t return_address) {
  struct rule rule = load_rule(return_address);
  if (!rule.kind || rule.kind & RULE_ENDS_CONTEXT) return false;
  rule.kind |= RULE_ENDS_CONTEXT;
  table_place(rules_known.shape, return_address)->value = pack_rule(rule);
  return true;
}

bool rules_mark_recursive(struct range function, uint16_t module) {
  table_put(&recursive_functions, frame_pack(function.start, module), true);
  const struct learnt *keys = (const struct learnt *)learnt.base;
  bool has_changed = false;
  for (size_t i = 0; i < learnt.used / sizeof *keys; i++)
    if (range_contains(function, get_call_address(keys[i].return_address)))
      has_changed |= rules_mark_context_end(keys[i].return_address);
  return has_changed;
}

void rules_forget(uint16_t module) {
  struct learnt *keys = (struct learnt *)learnt.base;
  size_t kept = 0;
  for (size_t i = 0; i < learnt.used / sizeof *keys; i++) {
    if (keys[i].module == module)
      table_place(rules_known.shape, keys[i].return_address)->value = 0;
    else
      keys[kept++] = keys[i];
  }
  learnt.used = kept * sizeof *keys;
}
