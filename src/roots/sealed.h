/* Pages that the program has filled and then made inaccessible. */
#ifndef GLEANER_ROOTS_SEALED_H
#define GLEANER_ROOTS_SEALED_H

#include "base/range.h"

/* Makes a range of one mapping readable until sealed_close_all, or raises a doubt. */
void sealed_open(struct range range, int protection);
void sealed_close_all(void);

#endif
