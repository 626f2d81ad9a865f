/* Allocation in mode=audit: it paces the collections, places blocks so that reads can be detected
 * (collect/audit_placement.h), and reports frees of blocks that were judged dead. */
#ifndef GLEANER_RUNTIME_AUDITED_H
#define GLEANER_RUNTIME_AUDITED_H

#include "base/range.h"

/* As those of runtime/noted_block.h. Every free must come here, so that placement can count it. */
void *audited_allocate(size_t size, size_t alignment, uint32_t site);
void *audited_reallocate(void *start, size_t size, uint32_t site, const void *frame);
void audited_release(void *start, const void *frame);

/* Call in any mode before the program's madvise of `range`, which may be any addresses. Advice acts
 * differently on the file mapping of a watch, so this removes the watches of that block. */
void audited_prepare_for_advice(struct range range, long advice);

#endif
