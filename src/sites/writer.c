#include "sites/writer.h"

#include "os/lock.h"

static struct lock lock;
static THREAD_LOCAL volatile bool inside;

bool writer_enter(void) {
  if (inside) return false;
  inside = true;
  lock_acquire(&lock);
  return true;
}

void writer_leave(void) {
  lock_release(&lock);
  inside = false;
}
