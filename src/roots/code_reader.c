#include "roots/code_reader.h"

#include <string.h>
#include <sys/mman.h>

#include "os/cpu.h"
#include "os/fault.h"
#include "roots/areas.h"

static bool read_mapped(uintptr_t address, void *buffer, size_t byte_count, int protection) {
  const struct area *area = area_at(address);
  if (!area || (area->mapping.protection & protection) != protection ||
      area->backing == BACKED_BY_DEVICE)
    return false;
  memset(buffer, 0, byte_count);
  size_t first_bytes = min_size(byte_count, PAGE_BYTES - address % PAGE_BYTES);
  if (!fault_copy(buffer, (const void *)address, first_bytes)) return false;
  if (first_bytes < byte_count && address + first_bytes < area->mapping.range.end)
    fault_copy((char *)buffer + first_bytes, (const void *)(address + first_bytes),
               byte_count - first_bytes);
  return true;
}

bool code_reader_copy_code(uintptr_t address, void *buffer, size_t byte_count) {
  return read_mapped(address, buffer, byte_count, PROT_READ | PROT_EXEC);
}

bool code_reader_copy_data(uintptr_t address, void *buffer, size_t byte_count) {
  return read_mapped(address, buffer, byte_count, PROT_READ);
}
