/* Where glibc keeps what belongs to a thread, found as a debugger finds it. Needs the world stopped
 * and faults caught (os/fault.h). */
#ifndef GLEANER_OS_THREAD_LOCALS_H
#define GLEANER_OS_THREAD_LOCALS_H

#include <dlfcn.h>

#include "base/range.h"

/* Visits the start of the thread's storage for each module that has given it some. */
typedef void thread_locals_visitor(const struct dl_find_object *module, uintptr_t start,
                                   void *context);
void thread_locals_each(uintptr_t thread_pointer, thread_locals_visitor *visit, void *context);

/* Empty if its size is unknown. */
struct range thread_control_block(uintptr_t thread_pointer);

/* The address of a variable that libc exports, or NULL. */
const void *libc_find_variable(const char *name);

/* The offset of the field that libc describes to libthread_db under that name, or 0. */
size_t libc_find_field_offset(const char *description_name);

/* 0 if `address` is unaligned or cannot be read. */
uintptr_t libc_read_word(uintptr_t address);

#endif
