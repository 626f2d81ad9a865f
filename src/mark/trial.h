/* Trial tracing: marking from unreachable blocks with mark_from_block, to measure how they are
 * linked, and removing those colours afterwards. It requires what marking does (mark/mark.h). */
#ifndef GLEANER_MARK_TRIAL_H
#define GLEANER_MARK_TRIAL_H

/* Flags every white block with STATE_ON_TRIAL. */
void trial_begin(void);

/* Makes those blocks white again, and removes the flag. */
void trial_end(void);

#endif
