/* Monotonic time and lengths of time, in nanoseconds. */
#ifndef GLEANER_OS_CLOCK_H
#define GLEANER_OS_CLOCK_H

#include <time.h>

#include "os/syscall.h"

#define NS_PER_MICROSECOND 1000
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

/* 136 years. Anything longer counts as this, so that no deadline overflows. */
#define LONGEST_SECONDS UINT32_MAX

static inline uint64_t duration_of(time_t seconds, long nanoseconds) {
  return min_size((size_t)seconds, LONGEST_SECONDS) * NS_PER_SECOND + (uint64_t)nanoseconds;
}

static inline struct timespec timespec_of(uint64_t duration) {
  return (struct timespec){(time_t)(duration / NS_PER_SECOND), (long)(duration % NS_PER_SECOND)};
}

/* A real system call, because programs interpose clock_gettime to fake the time. */
static inline uint64_t clock_now_ns(void) {
  struct timespec now = {0};
  SYSCALL(clock_gettime, CLOCK_MONOTONIC, &now);
  return duration_of(now.tv_sec, now.tv_nsec);
}

#endif
