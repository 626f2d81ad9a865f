#include "report/page.h"

#include <string.h>

#include "report/json_values.h"
#include "report/source_line.h"
#include "report/user_text.h"

enum { SHA256_BYTES = 32 };

/* Things that repeat are written once, and named by their index. */
struct pool {
  json_t *list;
  GHashTable *indices;
};

struct page {
  const struct rendering *rendering;
  struct pool frames;
  struct pool stacks;
  json_t *amounts;
  json_t *entries;
  json_t *flame;
};

static const char *const tones[] = {
    [PAGE_NEUTRAL] = "neutral", [PAGE_GOOD] = "good", [PAGE_BAD] = "bad"};

struct page *page_new(const struct rendering *rendering) {
  struct page *page = g_new(struct page, 1);
  *page = (struct page){.rendering = rendering,
                        .frames = {json_array(), g_hash_table_new(NULL, NULL)},
                        .stacks = {json_array(), g_hash_table_new(NULL, NULL)},
                        .amounts = json_array(),
                        .entries = json_array(),
                        .flame = json_array()};
  return page;
}

static json_t *index_in(struct page *page, struct pool *pool, const void *item,
                        json_t *describe(struct page *, const void *)) {
  void *index;
  if (!g_hash_table_lookup_extended(pool->indices, item, NULL, &index)) {
    index = GSIZE_TO_POINTER(json_array_size(pool->list));
    json_array_append_new(pool->list, describe(page, item));
    g_hash_table_insert(pool->indices, (void *)item, index);
  }
  return json_integer((json_int_t)GPOINTER_TO_SIZE(index));
}

static json_t *describe_frame(struct page *page, const void *item) {
  const struct frame *frame = item;
  g_autoptr(GString) name = g_string_new(NULL);
  append_frame_name(name, frame);
  g_autoptr(GString) place = g_string_new(NULL);
  append_frame_place(place, frame, page->rendering->directory);
  return json_pack("{s:s, s:s, s:b, s:b}", "name", name->str, "place", place->str, "inlined",
                   frame->inlined, "system", frame_is_in_system_library(frame));
}

static json_t *describe_stack(struct page *page, const void *item) {
  const struct stack *stack = item;
  const struct frame *culprit = stack_culprit(stack);
  json_t *frames = json_array();
  for (size_t i = 0, depth = stack_useful_depth(stack); i < depth; i++)
    json_array_append_new(frames, index_in(page, &page->frames, stack->frames[i], describe_frame));
  g_autofree char *source =
      culprit && culprit->file ? source_line(culprit->file, culprit->line) : NULL;
  return json_pack("{s:s*, s:o, s:I, s:s*}", "allocator",
                   stack->size_class ? NULL : allocator_name(stack->allocator), "frames", frames,
                   "culprit", (json_int_t)stack_culprit_position(stack), "source", source);
}

static json_t *stack_json(struct page *page, const struct stack *stack) {
  return index_in(page, &page->stacks, stack, describe_stack);
}

static json_t *group_json(struct page *page, const struct holding *group) {
  json_t *object = json_pack("{s:o}", "stack", stack_json(page, group->stack));
  set_amount(object, "", group->amount);
  return object;
}

static json_t *groups_json(struct page *page, const GArray *groups) {
  json_t *list = json_array();
  for (guint i = 0; groups && i < groups->len; i++)
    json_array_append_new(list, group_json(page, &g_array_index(groups, struct holding, i)));
  return list;
}

void page_add_amount(struct page *page, const char *label, struct record_amount amount) {
  json_t *object = json_pack("{s:s}", "label", label);
  set_amount(object, "", amount);
  json_array_append_new(page->amounts, object);
}

void page_add_entry(struct page *page, const struct page_entry *entry) {
  json_t *object =
      json_pack("{s:s, s:s, s:s, s:s*, s:b, s:s*, s:b}", "kind", entry->kind, "tone",
                tones[entry->tone], "headline", entry->headline, "origin", entry->origin, "cycle",
                entry->cycle, "root", entry->root, "rooted", entry->rooted);
  set_amount(object, "", entry->total);
  json_object_set_new(object, "head",
                      group_json(page, &(struct holding){entry->stack, entry->own}));
  json_object_set_new(object, "held", groups_json(page, entry->held));
  json_object_set_new(object, "path", groups_json(page, entry->path));
  json_array_append_new(page->entries, object);
}

void page_add_to_flame(struct page *page, const char *kind, enum page_tone tone,
                       const struct stack *stack, uint64_t bytes) {
  json_array_append_new(page->flame,
                        json_pack("{s:s, s:s, s:o, s:o}", "kind", kind, "tone", tones[tone],
                                  "stack", stack_json(page, stack), "bytes", count_json(bytes)));
}

/* Inside a script element, "</script" or "<!--" would end the data. */
static int append_without_tags(const char *chunk, size_t size, void *out) {
  for (size_t i = 0; i < size; i++) {
    if (chunk[i] == '<')
      g_string_append(out, "\\u003c");
    else
      g_string_append_c(out, chunk[i]);
  }
  return 0;
}

static void append_data(GString *out, struct page *page, const struct page_summary *summary) {
  json_t *notes = json_array();
  for (const char *const *note = summary->notes; *note; note++)
    json_array_append_new(notes, json_string(*note));
  json_auto_t *data = json_pack("{s:s, s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "title",
                                summary->title, "command", summary->command, "tone",
                                tones[summary->tone], "verdict", summary->verdict, "notes", notes,
                                "amounts", page->amounts, "frames", page->frames.list, "stacks",
                                page->stacks.list, "entries", page->entries, "flame", page->flame);
  json_dump_callback(data, append_without_tags, out, JSON_COMPACT);
}

/* As a content security policy names an inline script or style. */
static char *policy_hash(const char *text) {
  g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
  g_checksum_update(sum, (const guchar *)text, -1);
  guint8 digest[SHA256_BYTES];
  gsize size = sizeof digest;
  g_checksum_get_digest(sum, digest, &size);
  return g_base64_encode(digest, size);
}

void page_finish(struct page *page, const struct page_summary *summary) {
  GString *out = page->rendering->out;
  g_autofree char *style_hash = policy_hash(page_style);
  g_autofree char *script_hash = policy_hash(page_script);
  g_autofree char *title = g_markup_printf_escaped("%s: %s", summary->title, summary->verdict);
  g_string_append_printf(out,
                         "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src "
                         "'none'; style-src 'sha256-%s'; script-src 'sha256-%s'\">\n"
                         "<meta name=\"viewport\" content=\"width=device-width\">\n"
                         "<title>%s</title>\n<style>%s</style>\n"
                         "<p id=\"plain\">%s. The rest of this page needs JavaScript.</p>\n%s"
                         "<script type=\"application/json\" id=\"data\">",
                         style_hash, script_hash, title, page_style, title, page_markup);
  append_data(out, page, summary);
  g_string_append_printf(out, "</script>\n<script>%s</script>\n</html>\n", page_script);
  g_hash_table_unref(page->frames.indices);
  g_hash_table_unref(page->stacks.indices);
  g_free(page);
}
