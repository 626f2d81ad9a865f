/* The library's constructor and destructor. Linked from the archive, their priority puts them
 * outside the program's own. */
#include "collect/collector.h"
#include "os/notice.h"
#include "os/symbols.h"
#include "os/syscall.h"
#include "runtime/start.h"
#include "runtime/stats_file.h"

/* Lower priorities are reserved for the implementation. */
enum { OUTERMOST = 101 };

__attribute__((constructor(OUTERMOST))) static void begin(void) {
  runtime_start();
  if (libc_module() != own_module()) return;
  /* The interposers would find no function to pass their calls on to. */
  notice("libc must be linked dynamically; link this program without -static");
  SYSCALL(exit_group, EXIT_GLEANER_FAILED);
}

__attribute__((destructor(OUTERMOST))) static void end(void) {
  collector_leave_nothing_behind();
  stats_file_write();
}
