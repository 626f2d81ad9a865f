#include "runtime/bare_report.h"

#include <limits.h>

#include "base/text.h"
#include "graph/batch.h"
#include "os/file.h"
#include "os/syscall.h"

__attribute__((format(printf, 2, 3))) static void print(int descriptor, const char *format, ...) {
  char storage[PATH_MAX + sizeof "    #255 +0x0123456789abcdef\n"];
  struct text line = text_over(storage, sizeof storage);
  va_list arguments;
  va_start(arguments, format);
  text_vformat(&line, format, arguments);
  va_end(arguments);
  file_write_all(descriptor, line.bytes, line.length);
}

static void print_entry(int descriptor, struct record_amount amount, const char *fate,
                        uint32_t site) {
  print(descriptor, "\n%lu bytes in %lu blocks %s, allocated at:\n", amount.bytes, amount.blocks,
        fate);
  struct site_frame frames[SITE_MAX_FRAMES];
  size_t depth = shown_frames(site, frames);
  for (size_t i = 0; i < depth; i++) {
    static const struct module none = {.path = "<unknown module>"};
    const struct module *module = frames[i].module ? sites_module(frames[i].module) : &none;
    print(descriptor, "    #%zu %s+0x%lx\n", i, module->path,
          frames[i].return_address - 1 - module->load_bias);
  }
}

void bare_report_print(struct range records, int descriptor) {
  static const char *const kept[] = {"possibly lost", "still reachable"};
  static const char *const audited[] = {
      [RECORD_AUDIT_FREED] = "judged dead, then freed",
      [RECORD_AUDIT_REALLOCATED] = "judged dead, then reallocated",
      [RECORD_AUDIT_CHANGED] = "judged dead, then changed",
      [RECORD_AUDIT_READ] = "judged dead, then read",
      [RECORD_AUDIT_REACHED_AGAIN] = "judged dead, then reached",
      [RECORD_AUDIT_UNREACHABLE] = "unreachable",
      [RECORD_AUDIT_UNWATCHED] = "unreachable, and not watched for reads"};
  print(descriptor, "gleaner: the gleaner command could not name the functions of process %ld\n",
        SYSCALL(getpid));
  struct record_amount total = {0};
  for (uintptr_t at = records.start; at < records.end;) {
    const struct record_header *header = (const void *)at;
    at += header->size;
    if (header->type == RECORD_LOST) {
      const struct record_lost *row = (const void *)(header + 1);
      print_entry(descriptor, row->amount,
                  row->role == RECORD_HEAD ? "directly lost" : "indirectly lost", row->site);
      total.bytes += row->amount.bytes;
      total.blocks += row->amount.blocks;
    } else if (header->type == RECORD_KEPT) {
      const struct record_kept *row = (const void *)(header + 1);
      print_entry(descriptor, row->amount, kept[row->kind], row->site);
    } else if (header->type == RECORD_AUDIT_FINDING) {
      const struct record_audit_finding *row = (const void *)(header + 1);
      print_entry(descriptor, row->amount, audited[row->kind], row->site);
    }
  }
  if (total.blocks)
    print(descriptor, "\ngleaner: %lu bytes lost in %lu blocks\n", total.bytes, total.blocks);
}
