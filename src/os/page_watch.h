/* Detects any access to ranges of private memory, by any thread or system call, without a signal.
 *
 * A watch copies its pages to a memfd and maps that privately in their place. The contents stay the
 * same, but the page-table entries are absent until a page fault, and smaps shows the result as the
 * mapping's Rss. The accessed bit would need no copy, but a prefetch sets it; only an executed
 * access faults. Each watch is one mapping of its own file, which confines fault-around to it. No
 * descriptor stays open, and a forked child inherits the watches.
 *
 * All calls need the world stopped and os/touched.h open, except page_watch_get_all. A pause calls
 * page_watch_poll before it reads watched memory, and page_watch_reset afterwards. Functions that
 * return a string return NULL on success, and otherwise the reason for the failure. */
#ifndef GLEANER_OS_PAGE_WATCH_H
#define GLEANER_OS_PAGE_WATCH_H

#include "os/mappings.h"

struct page_watch {
  struct range range;
  uint64_t device;
  uint64_t inode;
  bool is_accessed; /* Since the last reset. */
  bool is_idle;     /* Not accessed, and mapped as it was. The caller may clear it. */
};

struct page_watch_list {
  struct page_watch *watches;
  size_t count;
};

/* The list is valid until a watch is added or removed. */
struct page_watch_list page_watch_get_all(void);

/* `range` is page-aligned, private, anonymous, readable and writable. The watch starts idle. */
const char *page_watch_add(struct range range);

/* Sets is_accessed and is_idle of each watch. On failure both are false in all. */
const char *page_watch_poll(void);

/* Removes the watches that are not idle, and makes their memory anonymous again. Parts that the
 * program has protected stay file mappings. */
const char *page_watch_remove_unless_idle(void);

/* Discards the accesses made since the poll, which must all have been reads. */
const char *page_watch_reset(void);

/* Returns whether `mapping` is a watch or a part of one. */
bool page_watch_owns(const struct mapping *mapping);

#endif
