/* The executables and libraries that stacks have passed through. Giving and dropping numbers needs
 * the writer's lock. */
#ifndef GLEANER_SITES_MODULES_H
#define GLEANER_SITES_MODULES_H

#include <dlfcn.h>
#include <limits.h>

#include "sites/sites.h"

/* Of any module that _dl_find_object found. The description points to `path`. */
struct module modules_describe(const struct dl_find_object *object, char path[PATH_MAX]);
size_t modules_thread_local_bytes(const struct dl_find_object *object);

/* Returns the readable segment of `object` that contains `address`, or an empty range. */
struct range modules_find_readable_segment(const struct dl_find_object *object, uintptr_t address);

/* The number of the module that _dl_find_object found, or MODULE_NONE if there is no room. */
uint16_t modules_number(const struct dl_find_object *object);

/* Visits, once, each numbered module that has since been unloaded. */
typedef void module_visitor(uint16_t module);
void modules_each_unloaded(module_visitor *visit);

#endif
