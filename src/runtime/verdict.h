/* Running a leak check or closing an audit, and telling the command or the user the result. */
#ifndef GLEANER_RUNTIME_VERDICT_H
#define GLEANER_RUNTIME_VERDICT_H

#include "base/options.h"
#include "world/world.h"

enum verdict { VERDICT_FAILED = -1, VERDICT_CLEAN, VERDICT_FINDINGS };

/* `self` is the calling thread as the program left it; its stack pointer and registers will do. */
enum verdict verdict_on_leaks(struct stopped_thread self, bool is_last);

enum verdict verdict_on_audit(struct stopped_thread self);

/* `reason` is as for RECORD_UNCHECKED. */
enum verdict verdict_unchecked(const char *reason);

/* In a forked child: leaves the blocks from before to the parent's check. */
void verdict_excuse_inherited(void);

/* A leak check for someone else to report: it only fills the batch. Gives NULL, or why it could
 * not. From within pause_run_aside. */
const char *verdict_fill_batch(struct stopped_thread self, enum shown_kinds show);
const char *verdict_fill_batch_with_graph(struct stopped_thread self);

#endif
