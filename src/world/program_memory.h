/* Small copies from and to addresses that a stopped thread's registers name, which may no longer be
 * valid. Where the kernel refuses to make the copy for us, the address is trusted. */
#ifndef GLEANER_WORLD_PROGRAM_MEMORY_H
#define GLEANER_WORLD_PROGRAM_MEMORY_H

#include "base/bits.h"

bool program_read(void *to, uintptr_t from, size_t bytes);
bool program_write(uintptr_t to, const void *from, size_t bytes);

#endif
