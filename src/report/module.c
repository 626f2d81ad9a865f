#include "report/module.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "report/debug_info.h"
#include "report/spans.h"
#include "report/user_text.h"

/* The C++ ABI's demangler, which has no C header. */
char *cxa_demangle(const char *name, char *buffer, size_t *length,
                   int *status) __asm__("__cxa_demangle");

struct symbol {
  struct address_span span;
  const char *name;
};

struct module {
  char *path;
  struct record_module record;
  GHashTable *frames_at; /* offset -> GArray of struct frame */
  bool opened;
  Dwfl *session;
  GArray *symbols;          /* NULL if the file cannot be used */
  Dwfl_Module *file;        /* likewise */
  GArray *variables[2];     /* plain and thread-local; NULL until needed */
  struct debug_info *debug; /* NULL if there is none */
  Dwarf_Addr debug_bias;
};

static int owner; /* The running process that the modules belong to, or 0. */

struct module *module_new(const char *path, const struct record_module *record) {
  struct module *module = g_new0(struct module, 1);
  module->path = g_strdup(path);
  if (record) module->record = *record;
  module->frames_at = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
  return module;
}

void module_free(struct module *module) {
  if (module->debug) debug_info_free(module->debug);
  if (module->symbols) g_array_unref(module->symbols);
  for (size_t i = 0; i < G_N_ELEMENTS(module->variables); i++)
    if (module->variables[i]) g_array_unref(module->variables[i]);
  dwfl_end(module->session);
  g_hash_table_unref(module->frames_at);
  g_free(module->path);
  g_free(module);
}

/* Among aliases the shortest is the public one: strdup, not __GI___strdup. It sorts last, where
 * spans_find looks. */
static int compare_aliases(const void *left, const void *right) {
  const char *a = ((const struct symbol *)left)->name, *b = ((const struct symbol *)right)->name;
  size_t a_length = strcspn(a, "@"), b_length = strcspn(b, "@");
  return a_length != b_length ? (a_length < b_length) - (a_length > b_length) : strcmp(b, a);
}

static GArray *read_symbols(Dwfl_Module *file, unsigned type) {
  GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
  int count = dwfl_module_getsymtab(file);
  for (int i = 0; i < count; i++) {
    GElf_Sym entry;
    GElf_Addr start;
    const char *name = dwfl_module_getsym_info(file, i, &entry, &start, NULL, NULL, NULL);
    if (name && type == STT_TLS) start = entry.st_value;
    if (name && *name && GELF_ST_TYPE(entry.st_info) == type && entry.st_size &&
        entry.st_shndx != SHN_UNDEF)
      g_array_append_vals(symbols, &(struct symbol){{start, start + entry.st_size}, name}, 1);
  }
  g_array_sort(symbols, compare_aliases);
  spans_sort(symbols);
  return symbols;
}

static bool is_same_build(const struct module *module, Dwfl_Module *file) {
  if (!module->record.build_id_size) return true;
  const unsigned char *id;
  GElf_Addr address;
  int size = dwfl_module_build_id(file, &id, &address);
  return size >= (int)module->record.build_id_size &&
         !memcmp(id, module->record.build_id, module->record.build_id_size);
}

static void try_file(struct module *module, const char *path) {
  static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
  if (module->file || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) return;
  /* Otherwise libdw asks servers for what it cannot find here. */
  g_unsetenv("DEBUGINFOD_URLS");
  dwfl_end(module->session);
  module->session = dwfl_begin(&callbacks);
  Dwfl_Module *file = dwfl_report_elf(module->session, path, path, -1, 0, true);
  dwfl_report_end(module->session, NULL, NULL);
  if (!file || !is_same_build(module, file)) return;
  module->file = file;
  module->symbols = read_symbols(file, STT_FUNC);
  Dwarf *dwarf = dwfl_module_getdwarf(file, &module->debug_bias);
  if (dwarf) module->debug = debug_info_new(dwarf);
}

void modules_belong_to(int pid) { owner = pid; }

static bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

static void open_file(struct module *module) {
  module->opened = true;
  if (!module->path) return;
  g_autofree char *in_its_root = g_strdup_printf("/proc/%d/root%s", owner, module->path);
  g_autofree char *executable = g_strdup_printf("/proc/%d/exe", owner);
  /* A separate debug file is looked for by the path, so the plain one is the better of two. */
  if (owner && !is_same_file(in_its_root, module->path)) try_file(module, in_its_root);
  try_file(module, module->path);
  if (owner && module->record.build_id_size) try_file(module, executable);
}

static char *without_version(const struct symbol *symbol) {
  return g_strndup(symbol->name, strcspn(symbol->name, "@"));
}

static const char *function_name(const char *symbol) {
  if (!symbol) return NULL;
  /* A dot starts the compiler's note on a copy that it made: parse.part.0, parse.cold. */
  const char *dot = *symbol && !strchr(symbol, '$') ? strchr(symbol + 1, '.') : NULL;
  g_autofree char *plain = dot ? g_strndup(symbol, (size_t)(dot - symbol)) : g_strdup(symbol);
  int status;
  char *demangled = g_str_has_prefix(plain, "_Z") ? cxa_demangle(plain, NULL, NULL, &status) : NULL;
  const char *name = printable(demangled ? demangled : plain);
  free(demangled);
  return name;
}

static GArray *describe(struct module *module, uint64_t address) {
  GArray *frames = g_array_new(FALSE, TRUE, sizeof(struct frame));
  if (module->debug) debug_info_describe(module->debug, address - module->debug_bias, frames);
  if (!frames->len) g_array_set_size(frames, 1);
  const struct symbol *symbol = module->symbols ? spans_find(module->symbols, address) : NULL;
  if (symbol) {
    g_autofree char *unversioned = without_version(symbol);
    g_array_index(frames, struct frame, frames->len - 1).symbol = printable(unversioned);
  }
  for (guint i = 0; i < frames->len; i++) {
    struct frame *frame = &g_array_index(frames, struct frame, i);
    frame->function = function_name(frame->symbol);
    frame->module = printable(module->path);
    frame->offset = address;
  }
  return frames;
}

const GArray *module_frames(struct module *module, uint64_t offset) {
  GArray *frames = g_hash_table_lookup(module->frames_at, GSIZE_TO_POINTER(offset));
  if (frames) return frames;
  if (!module->opened) open_file(module);
  /* The return address may already belong to the next line, or the next function. */
  frames = describe(module, offset ? offset - 1 : 0);
  g_hash_table_insert(module->frames_at, GSIZE_TO_POINTER(offset), frames);
  return frames;
}

const struct symbol *module_variable(struct module *module, uint64_t offset, bool is_thread_local) {
  if (!module->opened) open_file(module);
  if (!module->file) return NULL;
  GArray **variables = &module->variables[is_thread_local];
  if (!*variables) *variables = read_symbols(module->file, is_thread_local ? STT_TLS : STT_OBJECT);
  return spans_find(*variables, offset);
}

const char *symbol_name(const struct symbol *symbol) {
  g_autofree char *unversioned = without_version(symbol);
  /* A function's static variable is NAME.1 to gcc, but FUNCTION.NAME to clang. */
  const char *dot = strchr(unversioned, '.');
  bool is_clangs = dot && (g_ascii_isalpha(dot[1]) || dot[1] == '_') &&
                   !g_str_has_prefix(dot, ".llvm.") && !g_str_has_prefix(dot, ".lto_priv.");
  return function_name(is_clangs ? dot + 1 : unversioned);
}

const char *module_path(const struct module *module) { return module->path; }
