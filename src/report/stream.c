#include "report/stream.h"

#include <string.h>

static const struct {
  size_t size;
  unsigned strings;
} layouts[] = {
    [RECORD_START] = {sizeof(struct record_start), 3},
    [RECORD_LAUNCH] = {sizeof(struct record_launch), 1},
    [RECORD_LAUNCH_FAILED] = {sizeof(struct record_launch), 0},
    [RECORD_UNCHECKED] = {0, 1},
    [RECORD_END] = {sizeof(struct record_end), 0},
    [RECORD_MODULE] = {sizeof(struct record_module), 1},
    [RECORD_SITE] = {sizeof(struct record_site), 0},
    [RECORD_LOST] = {sizeof(struct record_lost), 0},
    [RECORD_KEPT] = {sizeof(struct record_kept), 0},
    [RECORD_CHECKED] = {sizeof(struct record_checked), 0},
    [RECORD_AUDIT_FINDING] = {sizeof(struct record_audit_finding), 0},
    [RECORD_AUDIT_TOTALS] = {sizeof(struct record_audit_totals), 0},
    [RECORD_SIGNAL_SENT] = {sizeof(struct record_signal_sent), 0},
    [RECORD_STATUS] = {sizeof(struct record_status), 1},
    [RECORD_GRAPH] = {sizeof(struct record_graph), 0},
    [RECORD_NUMBERS] = {sizeof(struct record_numbers), 0},
    [RECORD_ROOT] = {sizeof(struct record_root), 0},
    [RECORD_MAPPING] = {sizeof(struct record_mapping), 1},
    [RECORD_RECLAIMED] = {sizeof(struct record_reclaimed), 0},
    [RECORD_RETENTION] = {sizeof(struct record_retention), 0},
    [RECORD_RETAINED_SITE] = {sizeof(struct record_retained_site), 1},
};

struct stream stream_over(GBytes *bytes) {
  size_t size;
  const struct stream_header *header = g_bytes_get_data(bytes, &size);
  if (size < sizeof *header) return (struct stream){0};
  if (memcmp(header->magic, RECORDS_MAGIC, sizeof header->magic) != 0 ||
      header->version != RECORDS_VERSION)
    return (struct stream){.damaged = true};
  return (struct stream){header, (const char *)(header + 1), (const char *)header + size, false};
}

static bool values_in_range(struct record *record, const char *tail, size_t tail_size) {
  switch (record->type) {
  case RECORD_MODULE:
    return record->module->id != RECORD_NO_MODULE &&
           record->module->build_id_size <= RECORD_BUILD_ID_CAPACITY;
  case RECORD_SITE:
    record->frames = (const void *)tail;
    return record->site->allocator <= RECORD_NEW_ARRAY &&
           record->site->frame_count <= tail_size / sizeof *record->frames;
  case RECORD_LOST:
    return record->lost->role <= RECORD_HELD;
  case RECORD_KEPT:
    return record->kept->kind <= RECORD_STILL_REACHABLE;
  case RECORD_AUDIT_FINDING:
    return record->audit_finding->kind < RECORD_AUDIT_KINDS;
  case RECORD_NUMBERS:
    return record->numbers->size <= tail_size;
  case RECORD_ROOT:
    return record->root->kind < RECORD_ROOT_KINDS;
  default:
    return true;
  }
}

static bool unpack(const struct record_header *header, struct record *record) {
  *record = (struct record){.type = header->type, .body = header + 1};
  if (header->size - sizeof *header < layouts[header->type].size) return false;
  const char *tail = (const char *)record->body + layouts[header->type].size;
  const char *end = (const char *)header + header->size;
  for (unsigned i = 0; i < layouts[header->type].strings; i++) {
    const char *nul = memchr(tail, '\0', (size_t)(end - tail));
    if (!nul) return false;
    record->strings[i] = tail;
    tail = nul + 1;
  }
  return values_in_range(record, tail, (size_t)(end - tail));
}

bool stream_next(struct stream *stream, struct record *record) {
  while (stream->header && !stream->damaged) {
    const struct record_header *header = (const void *)stream->next;
    size_t left = (size_t)(stream->end - stream->next);
    if (left < sizeof *header || left < header->size) return false;
    stream->damaged = !header->type || !header->size || header->size % RECORD_ALIGNMENT;
    if (stream->damaged) return false;
    stream->next += header->size;
    if (header->type >= G_N_ELEMENTS(layouts)) continue;
    stream->damaged = !unpack(header, record);
    return !stream->damaged;
  }
  return false;
}
