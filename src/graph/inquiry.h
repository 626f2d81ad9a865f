/* How the `gleaner` command asks a running process a question. doc/running.md has the reasons.
 *
 * 1. The command finds the beacon in /proc/PID/maps. It signals no process that lacks one.
 * 2. It queues WORLD_STOP_SIGNAL to one thread, with the inquiry in the signal's details.
 * 3. The handler works out the answer, a stream as in records.h. A thread that may hold one of
 *    Gleaner's locks cannot; it says nothing, and the command asks again with the same ticket.
 * 4. A thread with a descriptor table of its own holds the answer out, as a memfd that is named
 *    after the ticket, at INQUIRY_DESCRIPTOR. The file is empty if it could not be written.
 * 5. The command opens that through /proc, where the kernel decides who may, and seals it. The
 *    thread ends once it sees the seal, or when its patience does. */
#ifndef GLEANER_GRAPH_INQUIRY_H
#define GLEANER_GRAPH_INQUIRY_H

#include <signal.h>
#include <string.h>

#include "world/call.h"
#include "world/world.h"

/* An inaccessible mapping, just below the zone of os/region.h. Its length in pages is its state. */
#define BEACON_ADDRESS ((uintptr_t)0x3b61ea000000)

enum beacon {
  BEACON_ABSENT,
  BEACON_SANDBOXED, /* The program's seccomp filter would punish an answer. */
  BEACON_LISTENING, /* A change to this contract, or to RECORDS_VERSION, takes the next number. */
};

#define INQUIRY_FILE_FORMAT "gleaner-%x" /* The ticket. */

enum { INQUIRY_MAGIC = 0x676c6e72, INQUIRY_DESCRIPTOR = 1, INQUIRY_PATIENCE_MS = 100 };

enum inquiry_kind {
  INQUIRY_STATUS, /* RECORD_STATUS. */
  INQUIRY_LEAKS,  /* A leak check. The argument is an enum shown_kinds. */
  INQUIRY_HEAP,   /* The object graph. */
};

/* Any of them may be answered with RECORD_UNCHECKED. */
struct inquiry {
  uint32_t ticket; /* Not 0. */
  uint8_t kind;
  uint8_t argument;
  /* The call in which /proc showed the thread, which a handler cannot always tell; or CALL_UNKNOWN.
   */
  int16_t call_number;
  uint32_t call_digest;
};

enum { INQUIRY_VALUE_BYTES = offsetof(struct inquiry, call_digest) };
_Static_assert(INQUIRY_VALUE_BYTES == sizeof(union sigval), "the rest fills the signal's value");

/* Of all but the number and the result. */
static inline uint32_t call_site_digest(const struct call_site *site) {
  const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  uint64_t digest = (site->pc * golden_ratio + site->sp) * golden_ratio;
  for (size_t i = 0; i < CALL_ARGUMENTS; i++)
    digest = (digest + (uint64_t)site->call.arguments[i]) * golden_ratio;
  return (uint32_t)(digest >> 32);
}

/* It poses as a timer's, so that an execve discards it. */
static inline siginfo_t inquiry_signal(struct inquiry inquiry) {
  siginfo_t info = {.si_signo = WORLD_STOP_SIGNAL, .si_code = SI_TIMER};
  info.si_timerid = INQUIRY_MAGIC;
  info.si_overrun = (int)inquiry.call_digest;
  memcpy(&info.si_value, &inquiry, INQUIRY_VALUE_BYTES);
  return info;
}

/* The ticket is 0 if the signal is something else. */
static inline struct inquiry inquiry_in(const siginfo_t *info) {
  struct inquiry inquiry = {.call_digest = (uint32_t)info->si_overrun};
  if (info->si_timerid == INQUIRY_MAGIC) memcpy(&inquiry, &info->si_value, INQUIRY_VALUE_BYTES);
  return inquiry;
}

#endif
