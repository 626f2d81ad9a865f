/* A copy of the stopped process that works beside it and answers through shared memory. Like any
 * task (os/task.h) it is hidden from SIGCHLD and from a plain wait. There is one at a time, and its
 * owner serialises calls. */
#ifndef GLEANER_OS_TWIN_H
#define GLEANER_OS_TWIN_H

#include "base/range.h"

/* Runs in the copy, which has no descriptors. `answer` is zeroed. */
typedef void twin_work(void *answer, void *context);

/* Shared mappings do not stand still for a copy, and it gets zeros for memory that is marked
 * MADV_WIPEONFORK. Such ranges that are known by now are visited here. A copy that finds another,
 * or lacks a mapping, gives no answer. */
void twin_each_wiped(range_visitor *visit, void *context);

/* With the world stopped. False if there is none. */
bool twin_start(size_t answer_bytes, twin_work *work, void *context);

/* Returns false if it is still working after `timeout_ns`. */
bool twin_await(uint64_t timeout_ns);

/* NULL if it failed. */
const void *twin_answer(void);

/* Ends it if need be, and drops the answer. Its remains go at the latest with twin_remove. */
void twin_dismiss(void);
void twin_remove(void);

/* In the child of a fork, whose twin it is not. */
void twin_disown(void);

#endif
