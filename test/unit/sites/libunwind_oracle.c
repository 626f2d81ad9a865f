#include "libunwind_oracle.h"

#include <libunwind.h>
#include <string.h>

#include "os/cpu.h"

#define QUOTE(name) #name
#define EXPANDED(name) QUOTE(name)
#define LIBRARY_NAME "libunwind-" EXPANDED(UNW_TARGET) ".so.8"

/* Exported for address spaces like ours, but declared in no installed header. */
typedef int table_search(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                         unw_proc_info_t *found, int need_unwind_info, void *context);

static struct {
  __typeof__(unw_create_addr_space) *create_addr_space;
  __typeof__(unw_set_caching_policy) *set_caching_policy;
  __typeof__(unw_init_remote) *init_remote;
  __typeof__(unw_step) *step;
  __typeof__(unw_get_reg) *get_reg;
  table_search *dwarf_search_unwind_table;
  unw_addr_space_t space;
} library;

/* A symbolic value is a symbol, in bits that no address has, plus a signed offset. There is a
 * symbol for each register, and then one for each word that the step loads from a symbolic address.
 */
enum {
  SYMBOL_SHIFT = 48,
  FIRST_REGISTER_SYMBOL = 0x100,
  FIRST_LOAD_SYMBOL = 0x200,
  MAX_LOADS = 32,
};

static struct {
  uintptr_t pc;
  const struct dl_find_object *object;
  bool no_table;
  size_t load_count;
  unw_word_t load_addresses[MAX_LOADS];
  unw_cursor_t cursor;
} query;

static unw_word_t make_symbol(size_t symbol) { return (unw_word_t)symbol << SYMBOL_SHIFT; }

static size_t find_nearest_symbol(unw_word_t value) {
  return (value + make_symbol(1) / 2) >> SYMBOL_SHIFT;
}

static struct formula decode_formula(unw_word_t value) {
  size_t load = find_nearest_symbol(value) - FIRST_LOAD_SYMBOL;
  bool loaded = load < query.load_count && value == make_symbol(FIRST_LOAD_SYMBOL + load);
  if (loaded) value = query.load_addresses[load];
  size_t symbol = find_nearest_symbol(value);
  if (symbol - FIRST_REGISTER_SYMBOL > UNW_REG_LAST) return (struct formula){.base = FORMULA_OTHER};
  return (struct formula){(int64_t)(value - make_symbol(symbol)),
                          (int)(symbol - FIRST_REGISTER_SYMBOL), loaded};
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *context) {
  (void)space, (void)context;
  if (write) return -UNW_EREADONLYREG;
  *value = number == UNW_REG_IP ? query.pc : make_symbol(FIRST_REGISTER_SYMBOL + (size_t)number);
  return 0;
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *context) {
  (void)space, (void)context;
  /* Without a table libunwind would go on to guess from the code. */
  if (write || query.no_table || address < PAGE_BYTES) return -UNW_EINVAL;
  if (address < make_symbol(1)) {
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
  }
  size_t load = 0;
  while (load < query.load_count && query.load_addresses[load] != address) load++;
  if (load == MAX_LOADS) return -UNW_EINVAL;
  query.load_addresses[load] = address;
  query.load_count = max_size(query.load_count, load + 1);
  *value = make_symbol(FIRST_LOAD_SYMBOL + load);
  return 0;
}

/* .eh_frame_hdr in the encodings that every linker uses (Linux Standard Base, "Exception Frames"):
 * version 1; a relative signed 32-bit pointer; an unsigned 32-bit count; and a sorted table of
 * pairs of signed 32-bit offsets from this header. */
struct frame_index {
  uint8_t format[4];
  int32_t frames;
  uint32_t count;
  int32_t table[][2];
};

static const uint8_t usual_format[] = {1, 0x1b, 0x03, 0x3b};

static int find_procedure(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *found,
                          int need_unwind_info, void *context) {
  const struct frame_index *index = query.object->dlfo_eh_frame;
  int result = -UNW_ENOINFO;
  if (index && memcmp(index->format, usual_format, sizeof usual_format) == 0) {
    unw_dyn_info_t table = {
        .start_ip = (uintptr_t)query.object->dlfo_map_start,
        .end_ip = (uintptr_t)query.object->dlfo_map_end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)index,
                  .table_len = index->count * sizeof *index->table / sizeof(unw_word_t),
                  .table_data = (uintptr_t)index->table},
    };
    result = library.dwarf_search_unwind_table(space, pc, &table, found, need_unwind_info, context);
  }
  query.no_table = result < 0;
  return result;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *found, void *context) {
  (void)space, (void)found, (void)context;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind fixes the signature.
static int find_registered_code(unw_addr_space_t space, unw_word_t *list, void *context) {
  (void)space, (void)list, (void)context;
  return -UNW_ENOINFO;
}

static struct formula get_formula(unw_regnum_t number) {
  unw_word_t value = 0;
  return decode_formula(library.get_reg(&query.cursor, number, &value) == 0 ? value : 0);
}

enum oracle_result oracle_compute_step(uintptr_t pc, const struct dl_find_object *object,
                                       struct unwind_step *step) {
  query.pc = pc;
  query.object = object;
  query.no_table = false;
  query.load_count = 0;
  int result = library.init_remote(&query.cursor, library.space, NULL);
  if (result == 0) result = library.step(&query.cursor);
  if (result > 0)
    *step = (struct unwind_step){get_formula(UNW_REG_IP), get_formula(UNW_REG_SP),
                                 get_formula(UNW_TDEP_BP)};
  if (query.no_table) return ORACLE_NO_TABLE;
  return result > 0 ? ORACLE_FOUND : ORACLE_OUTERMOST;
}

#define FIND(handle, name, symbol)                                                                 \
  (library.name = (__typeof__(library.name))dlsym(handle, EXPANDED(symbol)))

bool oracle_load(void) {
  void *handle = dlopen(LIBRARY_NAME, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!handle || !FIND(handle, create_addr_space, unw_create_addr_space) ||
      !FIND(handle, set_caching_policy, unw_set_caching_policy) ||
      !FIND(handle, init_remote, unw_init_remote) || !FIND(handle, step, unw_step) ||
      !FIND(handle, get_reg, unw_get_reg) ||
      !FIND(handle, dwarf_search_unwind_table, UNW_OBJ(dwarf_search_unwind_table)))
    return false;
  unw_accessors_t accessors = {.find_proc_info = find_procedure,
                               .put_unwind_info = release_procedure,
                               .get_dyn_info_list_addr = find_registered_code,
                               .access_mem = access_memory,
                               .access_reg = access_register};
  library.space = library.create_addr_space(&accessors, 0);
  if (!library.space) return false;
  library.set_caching_policy(library.space, UNW_CACHE_NONE);
  return true;
}
