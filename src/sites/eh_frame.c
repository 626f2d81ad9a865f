#include "sites/eh_frame.h"

#include <string.h>

#include "sites/dwarf_reader.h"
#include "sites/modules.h"

enum { HEADER_VERSION = 1 };

/* An entry of the search table in the one encoding that linkers emit: offsets from the header. */
struct search_entry {
  int32_t code_start;
  int32_t fde;
};

/* Returns a reader from `address` to the end of its segment. */
static struct dwarf_reader open_reader(const struct dl_find_object *object, uintptr_t address) {
  struct range segment = modules_find_readable_segment(object, address);
  return (struct dwarf_reader){{address, segment.end}, range_is_empty(segment)};
}

static struct search_entry get_search_entry(struct range table, size_t index) {
  struct search_entry entry;
  memcpy(&entry, (const char *)table.start + index * sizeof entry, sizeof entry);
  return entry;
}

/* Returns the address of the last FDE whose code starts at or before `pc`, or 0. */
static uintptr_t search_table(uintptr_t pc, const struct dl_find_object *object) {
  uintptr_t header = (uintptr_t)object->dlfo_eh_frame;
  struct dwarf_reader reader = open_reader(object, header);
  if (dwarf_read_unsigned(&reader, 1) != HEADER_VERSION) return 0;
  uint8_t section_encoding = (uint8_t)dwarf_read_unsigned(&reader, 1);
  uint8_t count_encoding = (uint8_t)dwarf_read_unsigned(&reader, 1);
  if (dwarf_read_unsigned(&reader, 1) != (DW_EH_PE_DATAREL | DW_EH_PE_SDATA4)) return 0;
  dwarf_read_pointer(&reader, section_encoding & DW_EH_PE_FORMAT_MASK);
  size_t high = dwarf_read_pointer(&reader, count_encoding);
  if (high > range_size(reader.remaining) / sizeof(struct search_entry)) return 0;
  size_t low = 0;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (header + (uintptr_t)get_search_entry(reader.remaining, middle).code_start <= pc)
      low = middle + 1;
    else
      high = middle;
  }
  return low ? header + (uintptr_t)get_search_entry(reader.remaining, low - 1).fde : 0;
}

/* Returns a reader for the CIE or FDE at `address`, after its length field. */
static struct dwarf_reader open_record(const struct dl_find_object *object, uintptr_t address) {
  struct dwarf_reader reader = open_reader(object, address);
  uint64_t length = dwarf_read_unsigned(&reader, 4);
  if (length == UINT32_MAX) length = dwarf_read_unsigned(&reader, 8);
  return dwarf_read_block(&reader, length);
}

/* `letters` is the augmentation string after its 'z'; each letter describes a part of `data`. */
static bool parse_augmentation(const char *letters, struct dwarf_reader data, struct fde *fde) {
  for (; *letters; letters++) {
    if (*letters == 'S') continue;
    uint8_t encoding = (uint8_t)dwarf_read_unsigned(&data, 1);
    if (*letters == 'R') {
      fde->pointer_encoding = encoding;
      break;
    }
    if (*letters == 'P')
      dwarf_read_pointer(&data, encoding & DW_EH_PE_FORMAT_MASK);
    else if (*letters != 'L')
      return false;
  }
  return !data.has_failed;
}

static bool parse_cie(struct dwarf_reader reader, struct fde *fde, bool *has_augmentation_data) {
  if (dwarf_read_unsigned(&reader, 4) != 0) return false;
  uint64_t version = dwarf_read_unsigned(&reader, 1);
  const char *augmentation = (const char *)reader.remaining.start;
  while (dwarf_read_unsigned(&reader, 1)) continue;
  if (reader.has_failed || (version != 1 && version != 3)) return false;
  fde->code_alignment = dwarf_read_uleb128(&reader);
  fde->data_alignment = dwarf_read_sleb128(&reader);
  fde->return_address_column =
      version == 1 ? dwarf_read_unsigned(&reader, 1) : dwarf_read_uleb128(&reader);
  fde->pointer_encoding = DW_EH_PE_ABSPTR;
  *has_augmentation_data = *augmentation == 'z';
  if (*has_augmentation_data) {
    struct dwarf_reader data = dwarf_read_block(&reader, dwarf_read_uleb128(&reader));
    if (!parse_augmentation(augmentation + 1, data, fde)) return false;
  } else if (*augmentation) {
    return false;
  }
  fde->initial_instructions = reader.remaining;
  return !reader.has_failed;
}

bool eh_frame_find_fde(uintptr_t pc, const struct dl_find_object *object, struct fde *fde) {
  struct dwarf_reader reader = open_record(object, search_table(pc, object));
  uintptr_t cie_address = reader.remaining.start;
  cie_address -= dwarf_read_unsigned(&reader, 4);
  bool has_augmentation_data = false;
  if (reader.has_failed ||
      !parse_cie(open_record(object, cie_address), fde, &has_augmentation_data))
    return false;
  fde->code.start = dwarf_read_pointer(&reader, fde->pointer_encoding);
  fde->code.end =
      fde->code.start + dwarf_read_pointer(&reader, fde->pointer_encoding & DW_EH_PE_FORMAT_MASK);
  if (has_augmentation_data) dwarf_read_block(&reader, dwarf_read_uleb128(&reader));
  fde->instructions = reader.remaining;
  return !reader.has_failed && range_contains(fde->code, pc);
}
