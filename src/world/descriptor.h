/* What kind of file a descriptor of the program's is, and how it waits, asked without disturbing
 * it. */
#ifndef GLEANER_WORLD_DESCRIPTOR_H
#define GLEANER_WORLD_DESCRIPTOR_H

#include "base/bits.h"

enum file_kind {
  FILE_OTHER,
  FILE_REGULAR,
  FILE_PIPE,
  FILE_SOCKET,
  FILE_TERMINAL,
  FILE_GENERATOR, /* /dev/zero, /dev/urandom and their like, which always fill the buffer. */
};

enum file_kind descriptor_kind(long descriptor);

bool descriptor_blocks(long descriptor);

/* An integer option at level SOL_SOCKET, or -1. */
int socket_option(long descriptor, int option);

/* SO_RCVTIMEO or SO_SNDTIMEO in nanoseconds; 0 if there is none or this is no socket. */
uint64_t socket_timeout(long descriptor, int option);

/* How long a read waits for its first byte (VTIME); 0 if for ever or this is no terminal. */
uint64_t terminal_timeout(long descriptor);

#endif
