/* What differs between processors. A port supplies its own version of each *_x86_64 file. */
#ifndef GLEANER_OS_CPU_H
#define GLEANER_OS_CPU_H

#include "os/cpu_x86_64.h"

#endif
