/* The root set while it is being gathered. */
#ifndef GLEANER_ROOTS_LIST_H
#define GLEANER_ROOTS_LIST_H

#include "roots/root.h"

void root_list_clear(void);
void root_list_add(struct range range, enum root_kind kind);
void root_list_add_below_stack_pointer(struct range range);

/* A range_visitor whose context points to an enum root_kind. */
void root_list_visit(struct range range, void *kind);

/* Room for a root that is a copy; it lasts until the list is cleared. NULL, with a doubt, if there
 * is no memory. */
void *root_list_add_copy(size_t bytes, enum root_kind kind);

/* Adds one word, if it points into the heap. */
void root_list_add_value(uintptr_t value, enum root_kind kind);

/* The first reason stays. */
void root_list_doubt(const char *reason);

/* A doubt that makes the set unusable. It replaces any other. */
void root_list_fail(const char *reason);

void root_list_note_resists_copying(void);

/* Reasons that more than one file gives. */
extern INTERNAL const char root_list_no_memory[];
extern INTERNAL const char root_list_asynchronous_io[];

struct root_set root_list_finish(void);

#endif
