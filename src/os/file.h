/* Files and directories, chiefly those of /proc, without allocating. A call that reads opens and
 * closes a descriptor. Each gives the negated error number on failure, and otherwise 0 or a length
 * unless it says more. `directory` is a descriptor or AT_FDCWD. */
#ifndef GLEANER_OS_FILE_H
#define GLEANER_OS_FILE_H

#include <fcntl.h>

#include "base/bits.h"

/* Reads as much as fits and NUL-terminates it. */
long file_read(int directory, const char *path, char *buffer, size_t capacity);

/* The same for the target of a link, with no descriptor. Fails if a filter would punish the call.
 */
long file_read_link(int directory, const char *path, char *buffer, size_t capacity);

/* Visits each line, without its newline, until the visitor gives false. Lines are cut at 8 KiB, and
 * that much stack is used. */
typedef bool line_visitor(const char *line, void *context);
long file_each_line(int directory, const char *path, line_visitor *visit, void *context);

/* Visits each entry whose name is a number, such as threads and descriptors, until the visitor
 * gives false. `listing` is the descriptor of the directory being read. Uses 4 KiB of stack. */
typedef bool number_visitor(int number, int listing, void *context);
long file_each_number(const char *path, number_visitor *visit, void *context);

/* Opens a file that an option names, for writing, with each %p as the process id. Gives the
 * descriptor or the negated error number. Uses 4 KiB of stack. */
int file_open_named(const char *pattern, int flags);

/* Writes all of it, through interruptions and short writes. */
long file_write_all(int descriptor, const void *bytes, size_t count);

/* The descriptor that /dev/stdout or /dev/stderr stands for, or else -1. Opening such a name would
 * empty the log that the stream goes to, and fails on a socket or another user's pipe. */
int file_stream_named(const char *path);

#endif
