#include "runtime/stats_file.h"

#include <string.h>

#include "collect/collector.h"
#include "collect/pause.h"
#include "collect/site_report.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/notice.h"
#include "runtime/start.h"

static void add_milliseconds(struct text *json, const char *key, uint64_t ns) {
  text_format(json, "  \"%s\": %lu.%06lu,\n", key, ns / NS_PER_MS, ns % NS_PER_MS);
}

static void format_retained_sites(struct text *json) {
  text_format(json, "  \"retained_sites\": [");
  struct retained_site site = {0};
  for (size_t i = 0; i < MAX_REPORTED_SITE_COUNT && site_report_find_next(&site); i++) {
    text_format(json,
                "%s\n    {\"bytes\": %zu, \"blocks\": %zu, \"why_retained\": \"%s\", \"stack\": [",
                i ? "," : "", site.bytes, site.blocks, site.reason);
    for (size_t frame = 0; frame < site.frame_count; frame++) {
      text_format(json, "%s\"", frame ? ", " : "");
      site_report_format_frame(json, site.frames[frame]);
      text_format(json, "\"");
    }
    text_format(json, "]}");
  }
  text_format(json, "],\n");
}

/* The strings are phrases of our own or sanitised names, with nothing to escape. */
static void format(struct text *json, struct gleaner_stats stats) {
  text_format(json,
              "{\n  \"collections\": %lu,\n  \"abandoned_collections\": %lu,\n"
              "  \"reclaimed_bytes\": %lu,\n  \"reclaimed_blocks\": %lu,\n  \"live_bytes\": %lu,\n"
              "  \"probation_bytes\": %lu,\n  \"allocated_bytes\": %lu,\n",
              stats.collections, stats.abandoned_collections, stats.reclaimed_bytes,
              stats.reclaimed_blocks, stats.live_bytes, stats.probation_bytes,
              stats.allocated_bytes);
  text_format(json,
              "  \"retained_bytes\": %lu,\n  \"confirmed_sites\": %lu,\n  \"vetoed_sites\": %lu,\n",
              stats.retained_bytes, stats.confirmed_sites, stats.vetoed_sites);
  format_retained_sites(json);
  add_milliseconds(json, "max_pause_ms", stats.max_pause_ns);
  add_milliseconds(json, "total_pause_ms", stats.total_pause_ns);
  if (stats.why_not_reclaiming)
    text_format(json, "  \"why_not_reclaiming\": \"%s\",\n", stats.why_not_reclaiming);
  text_format(json, "  \"reclaiming\": %s\n}\n", stats.why_not_reclaiming ? "false" : "true");
}

static long write_to(const char *name, const struct text *json) {
  int stream = file_stream_named(name);
  if (stream >= 0) return file_write_all(stream, json->bytes, json->length);
  int file = file_open_named(name, O_TRUNC);
  if (file < 0) return file;
  long error = file_write_all(file, json->bytes, json->length);
  SYSCALL(close, file);
  return error;
}

void stats_file_write(void) {
  if (!*runtime_options.stats) return;
  /* Not on the stack, which may be a small thread's. */
  static char storage[MAX_REPORTED_SITE_COUNT * (GLEANER_SITE_FRAMES + 2) * (NAME_MAX + 32)];
  struct text json = text_over(storage, sizeof storage);
  lock_acquire(&collector_lock);
  format(&json, collector_stats_while_locked());
  lock_release(&collector_lock);
  long error = write_to(runtime_options.stats, &json);
  if (error)
    notice("cannot write stats=%s: %s", runtime_options.stats, strerrordesc_np((int)-error));
}
