/* Copies the program's code and jump tables. Needs faults caught (os/fault.h) and areas.h listed.
 *
 * byte_count <= PAGE_BYTES. Bytes beyond the end of the mapping become 0. */
#ifndef GLEANER_ROOTS_CODE_READER_H
#define GLEANER_ROOTS_CODE_READER_H

#include "base/bits.h"

/* Returns false unless `address` is in a readable and executable mapping. */
bool code_reader_copy_code(uintptr_t address, void *buffer, size_t byte_count);

/* Returns false unless `address` is in a readable mapping that is no device. */
bool code_reader_copy_data(uintptr_t address, void *buffer, size_t byte_count);

#endif
