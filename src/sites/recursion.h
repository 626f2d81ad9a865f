/* One site for all those that differ only by recursion. A tree that is built recursively has a
 * stack for each of its nodes, and nobody wants them told apart. One caller at a time. */
#ifndef GLEANER_SITES_RECURSION_H
#define GLEANER_SITES_RECURSION_H

#include "sites/sites.h"

/* The same for sites whose stacks are equal once each cycle of calls is cut out. It takes four
 * bytes for each stack there is; without memory it gives `site`. */
uint32_t recursion_fold(uint32_t site);

/* Gives that memory back. Later answers may differ from earlier ones. */
void recursion_forget(void);

#endif
