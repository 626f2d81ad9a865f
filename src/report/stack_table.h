/* The modules and stacks of a whole run, each held once however many processes name it. */
#ifndef GLEANER_REPORT_STACK_TABLE_H
#define GLEANER_REPORT_STACK_TABLE_H

#include "report/module.h"
#include "report/stream.h"

struct stack_table;

struct stack_table *stack_table_new(void);
void stack_table_free(struct stack_table *table);

/* The module of a RECORD_MODULE. */
struct module *stack_table_module(struct stack_table *table, const struct record *record);

/* The stack of a RECORD_SITE; `modules` maps its stream's ids to modules. Stacks that pass through
 * the same source lines are one pointer, so copies of a call in an unrolled loop stay one leak. */
const struct stack *stack_table_stack(struct stack_table *table, const struct record *record,
                                      GHashTable *modules);

/* The stack with only the innermost call of each recursion. */
const struct stack *stack_table_folded(struct stack_table *table, const struct stack *stack);

/* What stands for the stack of a block of this size that has none. */
const struct stack *stack_table_size_class(struct stack_table *table, uint64_t size);

#endif
