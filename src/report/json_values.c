#include "report/json_values.h"

static int append_chunk(const char *chunk, size_t size, void *out) {
  g_string_append_len(out, chunk, (gssize)size);
  return 0;
}

void append_json(GString *out, json_t *value) {
  json_dump_callback(value, append_chunk, out, JSON_INDENT(1));
  g_string_append_c(out, '\n');
  json_decref(value);
}

static void release(void *value) { json_decref(value); }

GHashTable *json_cache_new(void) { return g_hash_table_new_full(NULL, NULL, NULL, release); }

json_t *count_json(uint64_t count) { return json_integer((json_int_t)MIN(count, INT64_MAX)); }

void set_count(json_t *object, const char *key, uint64_t count) {
  json_object_set_new(object, key, count_json(count));
}

void set_amount(json_t *object, const char *prefix, struct record_amount amount) {
  g_autofree char *bytes = g_strconcat(prefix, "bytes", NULL);
  g_autofree char *blocks = g_strconcat(prefix, "blocks", NULL);
  set_count(object, bytes, amount.bytes);
  set_count(object, blocks, amount.blocks);
}

json_t *create_frame_json(const struct frame *frame) {
  json_t *object =
      json_pack("{s:s?, s:s?, s:o, s:s?}", "function", frame->function, "file", frame->file, "line",
                frame->line ? json_integer(frame->line) : json_null(), "module", frame->module);
  set_count(object, "offset", frame->offset);
  if (frame->symbol != frame->function)
    json_object_set_new(object, "symbol", json_string(frame->symbol));
  if (frame->inlined) json_object_set_new(object, "inlined", json_true());
  return object;
}
