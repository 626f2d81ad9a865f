/* Keeps the code summary of each pc across collections. */
#ifndef GLEANER_ROOTS_SUMMARY_CACHE_H
#define GLEANER_ROOTS_SUMMARY_CACHE_H

#include "roots/code_summary.h"

/* Call once in each collection, before summary_cache_find. */
void summary_cache_begin_collection(void);

/* Returns NULL if frame->pc is not the address of code, or, with a doubt (list.h), if there is no
 * memory. The result is valid until another summary is returned. */
const struct code_summary *summary_cache_find(const struct frame *frame);

#endif
