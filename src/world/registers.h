/* What differs between processors about a stopped thread. */
#ifndef GLEANER_WORLD_REGISTERS_H
#define GLEANER_WORLD_REGISTERS_H

#include "world/registers_x86_64.h"

#endif
