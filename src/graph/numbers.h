/* Writes the numbers of an object graph (graph/object_records.h) to the batch. */
#ifndef GLEANER_GRAPH_NUMBERS_H
#define GLEANER_GRAPH_NUMBERS_H

#include "heap/block.h"
#include "mark/pointers.h"

/* Takes whole records off the batch's hands. */
typedef void records_sink(struct range records);

/* Lives on the collector's stack, where no scan takes its bytes for pointers. */
struct numbers {
  records_sink *sink; /* NULL if all is to stay in the batch. */
  uint64_t last_target;
  struct {
    uint64_t size;
    uint8_t bytes[32 * KIB];
  } record;
};

/* Gives every block that the program owns its position, and gives their count; SIZE_MAX if there
 * is no memory. The heap must stay locked until numbers_release. */
size_t numbers_assign(void);
void numbers_release(void);

/* Visits those blocks in order. */
void numbered_each(block_visitor *visit, void *context);

void numbers_put(struct numbers *numbers, uint64_t number);

/* Puts the step from `*last`, and updates that. */
void numbers_put_step(struct numbers *numbers, uint64_t *last, uint64_t value);

/* A pointer_visitor whose context is a struct numbers. Ignores what is not a numbered block. */
void numbers_put_target(uintptr_t address, void *numbers);

/* Ends a run of numbers, so that another RECORD_ROOT can follow. */
void numbers_finish(struct numbers *numbers);

#endif
