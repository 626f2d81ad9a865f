/* The mappings of the process, as /proc lists them. */
#ifndef GLEANER_OS_MAPPINGS_H
#define GLEANER_OS_MAPPINGS_H

#include "base/range.h"

struct mapping {
  struct range range;
  int protection; /* PROT_READ and so on. */
  bool is_shared;
  uint64_t offset;
  uint64_t device;  /* As in st_dev. */
  uint64_t inode;   /* 0 if there is no file. */
  const char *path; /* Or a name in brackets, or empty. Valid during the visit. */
};

typedef void mapping_visitor(const struct mapping *mapping, void *context);

/* In order of address. False if the list could not be read to its end. */
bool mappings_each(mapping_visitor *visit, void *context);

struct mapping_usage {
  bool has_anonymous_pages; /* Or huge ones, of which the kernel does not say. */
  bool has_resident_pages;
  bool has_swapped_pages;
  bool is_wiped_on_fork;
  size_t referenced_bytes; /* In pages whose accessed bit is set. */
};

/* The same with each mapping's usage, but no path. Takes time in proportion to resident memory. */
typedef void usage_visitor(const struct mapping *mapping, struct mapping_usage usage,
                           void *context);
bool mappings_each_with_usage(usage_visitor *visit, void *context);

enum mapping_backing {
  BACKED_BY_NOTHING, /* Private anonymous memory. */
  BACKED_BY_MEMORY,  /* Shared anonymous memory, System V segments, memfd. */
  BACKED_BY_FILE,
  BACKED_BY_DEVICE, /* Or by the kernel itself. Reading it may have effects. */
};

enum mapping_backing mapping_backing(const struct mapping *mapping);

#endif
