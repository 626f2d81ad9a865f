/* Exported functions that need more control over the stack than C gives. */
#ifndef GLEANER_OS_ENTRY_H
#define GLEANER_OS_ENTRY_H

#include "os/entry_x86_64.h"

#endif
