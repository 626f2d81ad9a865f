/* A root of the object graph, as a report names it. */
#ifndef GLEANER_REPORT_HEAP_HEAP_ROOT_H
#define GLEANER_REPORT_HEAP_HEAP_ROOT_H

#include "report/amount.h"
#include "report/image.h"
#include "report/module.h"

/* Strings are printable and interned. */
struct heap_root {
  enum record_root_kind kind;
  const char *label;  /* "global session_table", "stack of the main thread" */
  const char *name;   /* of a variable or a mapping, or NULL */
  const char *module; /* of a variable, or NULL */
  uint64_t thread;    /* 0 unless it is one thread's */
  uint64_t pid;
  struct record_amount retained; /* the blocks that it dominates */
  struct record_amount shared;   /* those listed under it that other roots reach too */
};

static inline struct record_amount root_total(const struct heap_root *root) {
  struct record_amount total = root->retained;
  amount_add(&total, root->shared);
  return total;
}

/* "global", "thread-local", "stack", ... */
const char *root_kind_id(enum record_root_kind kind);

/* A pointer counts only if no root of a lower rank reaches its target. Otherwise a register that
 * passes through a global list would take half of that list away from it. */
unsigned root_rank(const struct heap_root *root);

/* Turns the places of one image into roots. The words of a variable are one root, and so are the
 * threads' copies of a thread-local one. */
struct root_namer;

/* New roots are added to `roots`, which then owns them. */
struct root_namer *root_namer_new(const struct image *image, GPtrArray *roots);
void root_namer_free(struct root_namer *namer);

/* In order of address, and before any root. */
void root_namer_add_mapping(struct root_namer *namer, const struct record *record);

/* `module` is the record's, or NULL. */
struct heap_root *root_namer_find(struct root_namer *namer, const struct record_root *record,
                                  struct module *module, uint64_t offset);

#endif
