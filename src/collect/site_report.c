#include "collect/site_report.h"

#include <string.h>

#include "collect/site_table.h"
#include "sites/site_ids.h"

enum { MAX_LOGGED_SITE_COUNT = 4, LOGGED_FRAME_COUNT = 3 };

static size_t get_record_count(void) { return site_table ? site_table->record_count : 0; }

static const char *get_reason(site_id site) {
  enum site_status status = site_table->records[site].status;
  if (site == SITE_ID_NONE && site_status_is_open(status))
    return "their site is unknown: they are from start-up, or from code without unwind tables";
  return confirmation_describe(status);
}

static size_t get_frames(site_id site, struct site_frame *frames, size_t capacity) {
  static struct site_frame all[SITE_MAX_FRAMES];
  size_t count = site ? min_size(site_frames(site_ids_get_site(site), all), capacity) : 0;
  memcpy(frames, all, count * sizeof *frames);
  return count;
}

bool site_report_find_next(struct retained_site *entry) {
  struct retained_site next = {0};
  for (size_t site = 0; site < get_record_count(); site++) {
    const struct site_record *record = &site_table->records[site];
    size_t bytes = record->sample.unreachable_bytes;
    bool is_later =
        !entry->bytes || bytes < entry->bytes || (bytes == entry->bytes && site > entry->id);
    if (record->status != SITE_CONFIRMED && is_later && bytes > next.bytes)
      next = (struct retained_site){
          .id = (site_id)site, .bytes = bytes, .blocks = record->sample.unreachable_count};
  }
  if (!next.bytes) return false;
  next.reason = get_reason(next.id);
  next.frame_count = get_frames(next.id, next.frames, COUNT_OF(next.frames));
  *entry = next;
  return true;
}

void site_report_count_sites(struct gleaner_stats *stats) {
  stats->confirmed_sites = stats->vetoed_sites = 0;
  for (size_t site = 0; site < get_record_count(); site++) {
    stats->confirmed_sites += site_table->records[site].status == SITE_CONFIRMED;
    stats->vetoed_sites += site_status_is_veto(site_table->records[site].status);
  }
}

void site_report_format_frame(struct text *text, struct site_frame frame) {
  static const struct module unknown = {.path = "?"};
  const struct module *module = frame.module ? sites_module(frame.module) : &unknown;
  const char *slash = strrchr(module->path, '/');
  /* The name goes into log lines and JSON strings. */
  for (const char *at = slash ? slash + 1 : module->path; *at; at++)
    text_append(text, *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\' ? at : "?", 1);
  text_format(text, "+0x%lx", frame.return_address - 1 - module->load_bias);
}

void site_report_format_stack(struct text *text, site_id site) {
  struct site_frame frames[LOGGED_FRAME_COUNT];
  size_t count = get_frames(site, frames, COUNT_OF(frames));
  if (!count) text_format(text, "an unknown site");
  for (size_t i = 0; i < count; i++) {
    if (i) text_format(text, " < ");
    site_report_format_frame(text, frames[i]);
  }
}

static struct site_record *find_largest_unlogged(void) {
  struct site_record *largest = NULL;
  for (size_t site = 0; site < get_record_count(); site++) {
    struct site_record *record = &site_table->records[site];
    if (record->status != record->logged_status &&
        (!largest || confirmation_get_weight(record) > confirmation_get_weight(largest)))
      largest = record;
  }
  return largest;
}

void site_report_format_decisions(struct text *text) {
  struct site_record *record = NULL;
  for (size_t i = 0; i < MAX_LOGGED_SITE_COUNT && (record = find_largest_unlogged()); i++) {
    site_id site = (site_id)(record - site_table->records);
    text_format(text, "; %s ", record->status == SITE_CONFIRMED ? "reclaiming" : "retaining");
    text_format(text, "%zu KiB from ", record->sample.unreachable_bytes / KIB);
    site_report_format_stack(text, site);
    text_format(text, ": %s", get_reason(site));
    record->logged_status = record->status;
  }
  size_t confirmed_count = 0;
  size_t other_count = 0;
  for (size_t site = 0; site < get_record_count(); site++) {
    record = &site_table->records[site];
    if (record->status == record->logged_status) continue;
    ++*(record->status == SITE_CONFIRMED ? &confirmed_count : &other_count);
    record->logged_status = record->status;
  }
  if (confirmed_count || other_count)
    text_format(text, "; smaller sites: %zu confirmed, %zu retained for a new reason",
                confirmed_count, other_count);
}
