#include "sites/modules.h"

#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/text.h"
#include "os/cpu.h"
#include "os/file.h"
#include "os/region.h"

struct entry {
  struct module module;
  const struct link_map *map; /* NULL once it is unloaded. */
  void *start;
  uint16_t next_loaded;
};

/* Indexed by number; the first is unused. */
static struct region entries = {.limit = (UINT16_MAX + 1) * sizeof(struct entry)};
static uint16_t last_number;
static uint16_t first_loaded;
static struct region paths = {.limit = 256 * MIB};

static struct entry *entry_of(uint32_t number) { return (struct entry *)entries.base + number; }

const struct module *sites_module(uint32_t module) { return &entry_of(module)->module; }

struct segments {
  const ElfW(Phdr) * first;
  size_t count;
};

static struct segments segments_of(const struct dl_find_object *object) {
  /* An executable with gaps is found one segment at a time, so its header is not at the start. */
  if (object->dlfo_link_map == _r_debug.r_map)
    return (struct segments){(const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
  const ElfW(Ehdr) *header = object->dlfo_map_start;
  if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
      header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > PAGE_BYTES)
    return (struct segments){NULL, 0};
  return (struct segments){(const void *)((const char *)header + header->e_phoff), header->e_phnum};
}

static void read_build_id(struct module *module, const ElfW(Phdr) * notes) {
  size_t alignment = max_size(notes->p_align, sizeof(ElfW(Word)));
  struct range rest = range_of((void *)(module->load_bias + notes->p_vaddr), notes->p_memsz);
  while (range_size(rest) >= sizeof(ElfW(Nhdr))) {
    const ElfW(Nhdr) *note = (const void *)rest.start;
    uintptr_t content = align_up((uintptr_t)(note + 1) + note->n_namesz, alignment);
    if (content + note->n_descsz > rest.end) return;
    if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
        memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
        note->n_descsz <= sizeof module->build_id) {
      module->build_id_size = note->n_descsz;
      memcpy(module->build_id, (const void *)content, note->n_descsz);
    }
    rest.start = align_up(content + note->n_descsz, alignment);
  }
}

static bool read_link(const char *link, char path[PATH_MAX]) {
  return file_read_link(AT_FDCWD, link, path, PATH_MAX) > 0;
}

/* The loader keeps a name as it was given, and the directory may have changed since. The kernel
 * knows which file is mapped. */
static void find_path(const struct link_map *map, const ElfW(Phdr) * load, char path[PATH_MAX]) {
  if (load && map->l_name[0] != '/') {
    uintptr_t start = map->l_addr + load->p_vaddr;
    char storage[sizeof "/proc/self/map_files/0123456789abcdef-0123456789abcdef"];
    struct text link = text_over(storage, sizeof storage);
    text_format(&link, "/proc/self/map_files/%lx-%lx", align_down(start, PAGE_BYTES),
                align_up(start + load->p_filesz, PAGE_BYTES));
    if (read_link(link.bytes, path)) return;
  }
  if (!map->l_name[0] && read_link("/proc/thread-self/exe", path)) return;
  struct text name = text_over(path, PATH_MAX);
  text_format(&name, "%s", map->l_name[0] ? map->l_name : (const char *)getauxval(AT_EXECFN));
}

struct module modules_describe(const struct dl_find_object *object, char path[PATH_MAX]) {
  struct module module = {.path = path, .load_bias = object->dlfo_link_map->l_addr};
  struct segments segments = segments_of(object);
  const ElfW(Phdr) *first_load = NULL;
  for (size_t i = 0; i < segments.count; i++) {
    if (segments.first[i].p_type == PT_NOTE) read_build_id(&module, &segments.first[i]);
    if (segments.first[i].p_type == PT_LOAD && !first_load) first_load = &segments.first[i];
  }
  find_path(object->dlfo_link_map, first_load, path);
  return module;
}

size_t modules_thread_local_bytes(const struct dl_find_object *object) {
  struct segments segments = segments_of(object);
  for (size_t i = 0; i < segments.count; i++)
    if (segments.first[i].p_type == PT_TLS) return segments.first[i].p_memsz;
  return 0;
}

struct range modules_find_readable_segment(const struct dl_find_object *object, uintptr_t address) {
  struct segments segments = segments_of(object);
  for (size_t i = 0; i < segments.count; i++) {
    const ElfW(Phdr) *header = &segments.first[i];
    struct range segment =
        range_of((void *)(object->dlfo_link_map->l_addr + header->p_vaddr), header->p_memsz);
    if (header->p_type == PT_LOAD && header->p_flags & PF_R && range_contains(segment, address))
      return segment;
  }
  return (struct range){0, 0};
}

/* A plugin that is loaded again and again keeps one number, and so its stacks keep their sites. */
static uint16_t earlier_number(const struct module *module) {
  for (uint16_t number = last_number; number && module->build_id_size; number--) {
    const struct entry *entry = entry_of(number);
    if (!entry->map && entry->module.load_bias == module->load_bias &&
        memcmp(entry->module.build_id, module->build_id, sizeof module->build_id) == 0 &&
        strcmp(entry->module.path, module->path) == 0)
      return number;
  }
  return MODULE_NONE;
}

static uint16_t new_number(struct module module) {
  if (!region_reserve(&entries, (last_number + 2U) * sizeof(struct entry))) return MODULE_NONE;
  paths.used += strlen(module.path) + 1;
  entry_of(++last_number)->module = module;
  return last_number;
}

uint16_t modules_number(const struct dl_find_object *object) {
  for (uint16_t number = first_loaded; number; number = entry_of(number)->next_loaded)
    if (entry_of(number)->map == object->dlfo_link_map) return number;
  if (!region_reserve(&paths, paths.used + PATH_MAX)) return MODULE_NONE;
  struct module module = modules_describe(object, paths.base + paths.used);
  uint16_t number = earlier_number(&module);
  if (!number) number = new_number(module);
  if (!number) return MODULE_NONE;
  struct entry *entry = entry_of(number);
  entry->map = object->dlfo_link_map;
  entry->start = object->dlfo_map_start;
  entry->next_loaded = first_loaded;
  first_loaded = number;
  return number;
}

void modules_each_unloaded(module_visitor *visit) {
  for (uint16_t *link = &first_loaded; *link;) {
    struct entry *entry = entry_of(*link);
    struct dl_find_object object;
    if (_dl_find_object(entry->start, &object) == 0 && object.dlfo_link_map == entry->map) {
      link = &entry->next_loaded;
      continue;
    }
    visit(*link);
    entry->map = NULL;
    *link = entry->next_loaded;
  }
}
