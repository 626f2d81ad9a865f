#include "sites/dwarf_reader.h"

enum { LEB128_BITS = 7, LEB128_CONTINUES = 0x80, VALUE_BITS = 64 };

void dwarf_set_failed(struct dwarf_reader *reader) {
  *reader = (struct dwarf_reader){.has_failed = true};
}

struct dwarf_reader dwarf_read_block(struct dwarf_reader *reader, uint64_t size) {
  if (size > range_size(reader->remaining)) dwarf_set_failed(reader);
  if (reader->has_failed) return *reader;
  reader->remaining.start += size;
  return (struct dwarf_reader){{reader->remaining.start - size, reader->remaining.start}, false};
}

uint64_t dwarf_read_unsigned(struct dwarf_reader *reader, size_t size) {
  struct range bytes = dwarf_read_block(reader, size).remaining;
  uint64_t value = 0;
  while (bytes.end > bytes.start) value = value << 8 | *(const uint8_t *)--bytes.end;
  return value;
}

static int64_t extend_sign(uint64_t value, size_t bit_count) {
  size_t shift = excess(VALUE_BITS, bit_count);
  return (int64_t)(value << shift) >> shift;
}

int64_t dwarf_read_signed(struct dwarf_reader *reader, size_t size) {
  return extend_sign(dwarf_read_unsigned(reader, size), size * 8);
}

static uint64_t read_leb128(struct dwarf_reader *reader, size_t *bit_count) {
  uint64_t value = 0;
  uint64_t byte = LEB128_CONTINUES;
  for (*bit_count = 0; byte & LEB128_CONTINUES; *bit_count += LEB128_BITS) {
    byte = dwarf_read_unsigned(reader, 1);
    if (*bit_count < VALUE_BITS) value |= (byte % LEB128_CONTINUES) << *bit_count;
  }
  return reader->has_failed ? 0 : value;
}

uint64_t dwarf_read_uleb128(struct dwarf_reader *reader) {
  size_t bit_count = 0;
  return read_leb128(reader, &bit_count);
}

int64_t dwarf_read_sleb128(struct dwarf_reader *reader) {
  size_t bit_count = 0;
  uint64_t value = read_leb128(reader, &bit_count);
  return extend_sign(value, bit_count);
}

static uint64_t read_format(struct dwarf_reader *reader, unsigned format) {
  switch (format) {
  case DW_EH_PE_ULEB128:
    return dwarf_read_uleb128(reader);
  case DW_EH_PE_SLEB128:
    return (uint64_t)dwarf_read_sleb128(reader);
  case DW_EH_PE_UDATA2:
    return dwarf_read_unsigned(reader, 2);
  case DW_EH_PE_SDATA2:
    return (uint64_t)dwarf_read_signed(reader, 2);
  case DW_EH_PE_UDATA4:
    return dwarf_read_unsigned(reader, 4);
  case DW_EH_PE_SDATA4:
    return (uint64_t)dwarf_read_signed(reader, 4);
  case DW_EH_PE_ABSPTR:
  case DW_EH_PE_UDATA8:
  case DW_EH_PE_SDATA8:
    return dwarf_read_unsigned(reader, 8);
  default:
    dwarf_set_failed(reader);
    return 0;
  }
}

uintptr_t dwarf_read_pointer(struct dwarf_reader *reader, uint8_t encoding) {
  uintptr_t field_address = reader->remaining.start;
  unsigned format = encoding & DW_EH_PE_FORMAT_MASK;
  unsigned base = encoding - format;
  if (base && base != DW_EH_PE_PCREL) dwarf_set_failed(reader);
  uintptr_t value = read_format(reader, format);
  return reader->has_failed ? 0 : value + (base ? field_address : 0);
}
