/* Names for addresses in one executable or library, read from its file and any separate debug file
 * on this machine. Nothing is opened until it is needed, and each address is looked up once. */
#ifndef GLEANER_REPORT_MODULE_H
#define GLEANER_REPORT_MODULE_H

#include "report/frame.h"

struct module;

/* With a NULL `path`, stands for code outside any module. A file whose build id is not the
 * record's has been rebuilt since, and is not believed. */
struct module *module_new(const char *path, const struct record_module *record);
void module_free(struct module *module);

/* All modules are those of this running process. It may see other files than we do, and its
 * executable may have been replaced since it started. */
void modules_belong_to(int pid);

/* The calls that return to `offset`, innermost first: at least one struct frame. The module owns
 * them. */
const GArray *module_frames(struct module *module, uint64_t offset);

/* The variable at `offset`, from the load bias or from the start of thread-local storage; or NULL.
 * The module owns it. */
struct symbol;
const struct symbol *module_variable(struct module *module, uint64_t offset, bool is_thread_local);

/* Demangled and printable. */
const char *symbol_name(const struct symbol *symbol);

const char *module_path(const struct module *module);

#endif
