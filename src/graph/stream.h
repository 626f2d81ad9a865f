/* This image's stream of records; records.h is the contract.
 *
 * Sending takes no lock and little stack, so it works in a signal handler and in a vfork child. It
 * does nothing unless the stream has a directory. */
#ifndef GLEANER_GRAPH_STREAM_H
#define GLEANER_GRAPH_STREAM_H

#include "base/range.h"
#include "graph/records.h"

/* `directory` is "" without the command, and stays valid. */
void stream_begin(const char *directory, enum record_mode mode);

/* In a forked child. */
void stream_begin_again(void);

bool stream_has_directory(void);

/* False in a child that was made without libc's fork, such as one of vfork. */
bool stream_is_this_process(void);

/* How many forks lie between the program's start and this image, and the image at each of them. */
uint32_t stream_generation(void);
uint64_t stream_image(uint32_t generation);

/* Now, and this process. */
struct record_moment stream_moment(void);

/* One record. `tail` may be NULL. */
void stream_send(enum record_type type, const void *fixed, size_t size, const char *tail);

/* Any number of whole records. */
void stream_send_records(struct range records);

/* Writes a whole stream that has only these records to `descriptor`. False if that fails. */
bool stream_write_alone(int descriptor, struct range records);

#endif
