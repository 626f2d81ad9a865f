/* Bounds-checked decoding of the numbers and pointers in unwind tables (DWARF 5, section 7.6; Linux
 * Standard Base, "DWARF Exception Header Encoding"). */
#ifndef GLEANER_SITES_DWARF_READER_H
#define GLEANER_SITES_DWARF_READER_H

#include "base/range.h"

/* After the first error, `remaining` is empty and every read returns 0. */
struct dwarf_reader {
  struct range remaining; /* Readable memory. */
  bool has_failed;
};

/* A pointer encoding is a format plus the base that the value is relative to. */
enum {
  DW_EH_PE_ABSPTR = 0x00,
  DW_EH_PE_ULEB128 = 0x01,
  DW_EH_PE_UDATA2 = 0x02,
  DW_EH_PE_UDATA4 = 0x03,
  DW_EH_PE_UDATA8 = 0x04,
  DW_EH_PE_SLEB128 = 0x09,
  DW_EH_PE_SDATA2 = 0x0a,
  DW_EH_PE_SDATA4 = 0x0b,
  DW_EH_PE_SDATA8 = 0x0c,
  DW_EH_PE_FORMAT_MASK = 0x0f,
  DW_EH_PE_PCREL = 0x10,
  DW_EH_PE_DATAREL = 0x30,
};

static inline bool dwarf_has_input(const struct dwarf_reader *reader) {
  return !range_is_empty(reader->remaining);
}

void dwarf_set_failed(struct dwarf_reader *reader);

/* Consumes `size` bytes and returns a reader for them. */
struct dwarf_reader dwarf_read_block(struct dwarf_reader *reader, uint64_t size);

/* `size` is 1 to 8 bytes. */
uint64_t dwarf_read_unsigned(struct dwarf_reader *reader, size_t size);
int64_t dwarf_read_signed(struct dwarf_reader *reader, size_t size);

uint64_t dwarf_read_uleb128(struct dwarf_reader *reader);
int64_t dwarf_read_sleb128(struct dwarf_reader *reader);

/* Fails unless `encoding` is absolute or relative to the field's own address. */
uintptr_t dwarf_read_pointer(struct dwarf_reader *reader, uint8_t encoding);

#endif
