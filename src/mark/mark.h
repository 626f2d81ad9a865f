/* Tri-colour marking: ranges in, colours out. This folder has the only pointer scanner.
 *
 * A pointer is any six bytes, at any alignment, that make an address inside a block; or such an
 * address as glibc scrambles it in a jmp_buf. Marking does not recurse, and cannot
 * fail for lack of memory. It needs the world stopped, the heap locked, faults caught (os/fault.h)
 * and os/touched.h open. */
#ifndef GLEANER_MARK_MARK_H
#define GLEANER_MARK_MARK_H

#include "heap/span.h"
#include "mark/ambiguous.h"
#include "roots/root.h"

/* Gets the memory that marking needs. Best called early, before memory has run out. */
bool mark_prepare(void);

/* While set, a pointer into a block's padding leads nowhere. That is for reports only: a program
 * may use all that malloc_usable_size gives. */
void mark_ignore_padding(bool ignores);

/* While set, an aligned word also counts if it holds an address under a 17-bit tag, or shifted
 * right by 2, 3 or 4 bits; and an address up to 16 bytes below a block is an ambiguous reference to
 * it. No effect while padding is ignored. */
void mark_decode_pointers(bool decodes);

/* Before mark_from: counts the span's blocks in `state` as reached. They are then scanned in order
 * of address, which is several times faster than tracing them. */
void mark_presume(struct span *span, enum block_state state);

/* Blackens every white block that the roots or a KEPT block reach, and gives the number of bytes
 * that it scanned. It lets the crew (os/crew.h) grow to `markers`; the caller dismisses it.
 * mark_prepare has succeeded. */
size_t mark_from(const struct root *roots, size_t count, unsigned markers);

/* Blackens, on the calling thread alone, the white block at `address` and every white block that it
 * reaches. Returns the number of bytes scanned. mark_from has run in this pause. */
size_t mark_from_block(uintptr_t address);

/* These two bracket the mark_from call of each phase. In between, ambiguous references
 * (mark/deferred.h) are recorded instead of followed, so no white block may be reclaimed until the
 * second has followed them (mark/ambiguous.h). That returns the number of bytes that it scanned,
 * and updates `history`. `is_partial`: mark_presume was called. */
void mark_defer_ambiguous_references(void);
size_t mark_ambiguous_references(struct queue_history *history, bool is_partial);

#endif
