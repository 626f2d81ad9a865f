#include "os/symbols.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>

#include "os/syscall.h"

enum { VERSION_IS_NOT_DEFAULT = 0x8000 };

struct gnu_hash_table {
  uint32_t bucket_count, first_symbol, filter_words, filter_shift;
  uint64_t filter[];
};

static uintptr_t value_of(const struct link_map *module, ElfW(Sxword) tag) {
  const ElfW(Dyn) *entry = module->l_ld;
  while (entry && entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
  return entry && entry->d_tag == tag ? entry->d_un.d_val : 0;
}

void *symbols_table(const struct link_map *module, ElfW(Sxword) tag) {
  uintptr_t address = value_of(module, tag);
  if (!address) return NULL;
  /* The loader relocates these, except in a section that is read-only, such as the vDSO's. */
  return (void *)(address < module->l_addr ? module->l_addr + address : address);
}

/* Not strcmp, which may be what symbols_bind_own_to_libc is about to replace. */
static bool is_same_name(const char *a, const char *b) {
  for (; *a == *b; a++, b++)
    if (!*a) return true;
  return false;
}

ElfW(Sym) * symbols_next_named(const struct link_map *module, const char *name,
                               const ElfW(Sym) * previous) {
  const struct gnu_hash_table *table = symbols_table(module, DT_GNU_HASH);
  if (!table || !table->bucket_count) return NULL;
  uint32_t hash = 5381; /* The format fixes this function. */
  for (const char *at = name; *at; at++) hash = hash * 33 + (uint8_t)*at;
  const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
  const uint32_t *chains = buckets + table->bucket_count - table->first_symbol;
  ElfW(Sym) *symbols = symbols_table(module, DT_SYMTAB);
  const char *names = symbols_table(module, DT_STRTAB);
  for (uint32_t i = buckets[hash % table->bucket_count]; i; i = chains[i] & 1 ? 0 : i + 1)
    if ((!previous || &symbols[i] > previous) && symbols[i].st_shndx != SHN_UNDEF &&
        is_same_name(names + symbols[i].st_name, name))
      return &symbols[i];
  return NULL;
}

static bool is_default_version(const struct link_map *module, const ElfW(Sym) * symbol) {
  const ElfW(Versym) *versions = symbols_table(module, DT_VERSYM);
  const ElfW(Sym) *symbols = symbols_table(module, DT_SYMTAB);
  return !versions || !(versions[symbol - symbols] & VERSION_IS_NOT_DEFAULT);
}

void *symbols_find_from(const struct link_map *module, const char *name) {
  for (; module; module = module->l_next)
    for (const ElfW(Sym) *symbol = NULL; (symbol = symbols_next_named(module, name, symbol));) {
      if (!is_default_version(module, symbol)) continue;
      void *function = (void *)(module->l_addr + symbol->st_value);
      bool is_resolver = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
      return is_resolver ? ((void *(*)(void))function)() : function;
    }
  return NULL;
}

const struct link_map *module_at(const void *address) {
  struct dl_find_object found;
  return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

const struct link_map *own_module(void) { return module_at((const void *)own_module); }

/* Not the address of a function, which an executable without PIE may have taken as its own. */
static void *within_libc(void) { return (void *)gnu_get_libc_version(); }

const struct link_map *libc_module(void) { return module_at(within_libc()); }

struct range libc_range(void) {
  struct dl_find_object libc;
  if (_dl_find_object(within_libc(), &libc) != 0) return (struct range){0, 0};
  return (struct range){(uintptr_t)libc.dlfo_map_start, (uintptr_t)libc.dlfo_map_end};
}

static void bind_to_libc(const struct link_map *own, ElfW(Sxword) table, ElfW(Sxword) size) {
  const ElfW(Rela) *relocations = symbols_table(own, table);
  const ElfW(Sym) *symbols = symbols_table(own, DT_SYMTAB);
  const char *names = symbols_table(own, DT_STRTAB);
  for (size_t i = 0; i < value_of(own, size) / sizeof *relocations; i++) {
    const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
    if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) continue;
    void *function = symbols_find_from(libc_module(), names + symbol->st_name);
    uintptr_t slot = own->l_addr + relocations[i].r_offset;
    if (function &&
        SYSCALL(mprotect, align_down(slot, PAGE_BYTES), PAGE_BYTES, PROT_READ | PROT_WRITE) == 0)
      *(void **)slot = function;
  }
}

void symbols_bind_own_to_libc(void) {
  bind_to_libc(own_module(), DT_RELA, DT_RELASZ);
  bind_to_libc(own_module(), DT_JMPREL, DT_PLTRELSZ);
}

struct range symbols_get_own_library(void) {
  struct dl_find_object own;
  if (_dl_find_object((void *)symbols_get_own_library, &own) != 0 || !own.dlfo_link_map->l_prev)
    return (struct range){0, 0};
  return (struct range){(uintptr_t)own.dlfo_map_start, (uintptr_t)own.dlfo_map_end};
}
