/* The dynamic symbol tables of loaded modules. Unlike dlsym, this takes no lock and allocates
 * nothing, so it works in a signal handler, in a vfork child and before libc is initialised. */
#ifndef GLEANER_OS_SYMBOLS_H
#define GLEANER_OS_SYMBOLS_H

#include <link.h>

#include "base/range.h"

/* What a tag of the dynamic section points to, or NULL. */
void *symbols_table(const struct link_map *module, ElfW(Sxword) tag);

/* The module's definitions of `name`, one for each version: the first if `previous` is NULL, and
 * NULL after the last. A module without a GNU hash table seems to define nothing. */
ElfW(Sym) *
    symbols_next_named(const struct link_map *module, const char *name, const ElfW(Sym) * previous);

/* The default version of a function in the first module, from `module` on, that has one; or NULL.
 * No module that the search passes may be unloaded meanwhile. */
void *symbols_find_from(const struct link_map *module, const char *name);

/* The module that holds `address`, or NULL. */
const struct link_map *module_at(const void *address);

/* The one that Gleaner is part of. */
const struct link_map *own_module(void);

/* Returns where that module is mapped; empty if it is the executable, in which Gleaner's code and
 * data cannot be told from the program's. */
struct range symbols_get_own_library(void);

/* That of libc, and where it is mapped. */
const struct link_map *libc_module(void);
struct range libc_range(void);

/* Makes the calls of Gleaner's module go straight to libc, past any library that stands in front of
 * it. */
void symbols_bind_own_to_libc(void);

#endif
