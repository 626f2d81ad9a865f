#include "report/stored.h"

#include "report/error.h"
#include "report/formats.h"
#include "report/text_file.h"
#include "report/user_text.h"

enum { FILE_LIMIT = 256 << 20 };

bool stored_count(const json_t *object, const char *key, bool optional, uint64_t *count,
                  GError **error) {
  const json_t *value = json_object_get(object, key);
  *count = (uint64_t)json_integer_value(value);
  if (optional && (!value || json_is_null(value))) return true;
  return (json_is_integer(value) && json_integer_value(value) >= 0) ||
         FAIL(error, "'%s' is not a whole number", key);
}

static bool read_name(const json_t *object, const char *key, const char **name, GError **error) {
  const json_t *value = json_object_get(object, key);
  *name = json_string_value(value);
  return *name || json_is_null(value) || FAIL(error, "'%s' is neither a string nor null", key);
}

static bool read_frame(const json_t *object, struct frame *frame, GError **error) {
  uint64_t line = 0;
  bool sound = read_name(object, "function", &frame->function, error) &&
               read_name(object, "module", &frame->module, error) &&
               stored_count(object, "line", true, &line, error) &&
               stored_count(object, "offset", true, &frame->offset, error);
  frame->line = (unsigned)line;
  frame->inlined = json_is_true(json_object_get(object, "inlined"));
  return sound;
}

bool stored_fingerprint(const json_t *object, struct fingerprint *fingerprint, GError **error) {
  const json_t *list = json_object_get(object, "stack");
  if (!json_is_array(list)) return FAIL(error, "'stack' is not an array");
  size_t depth = json_array_size(list);
  g_autofree struct frame *frames = g_new0(struct frame, depth);
  g_autoptr(GPtrArray) pointers = g_ptr_array_new();
  for (size_t i = 0; i < depth; i++) {
    g_ptr_array_add(pointers, &frames[i]);
    if (!read_frame(json_array_get(list, i), &frames[i], error)) {
      g_prefix_error(error, "stack[%zu]: ", i);
      return false;
    }
  }
  const char *size_class = json_string_value(json_object_get(object, "size_class"));
  *fingerprint = fingerprint_of(
      &(struct stack){.depth = depth, .frames = (void *)pointers->pdata, .size_class = size_class});
  return true;
}

static bool read_list(const struct stored_form *form, void *context, const json_t *root,
                      const char *key, GError **error) {
  const json_t *list = key ? json_object_get(root, key) : NULL;
  if (list && !json_is_array(list)) return FAIL(error, "'%s' is not an array", key);
  for (size_t i = 0; i < json_array_size(list); i++) {
    if (!form->read_entry(context, json_array_get(list, i), error)) {
      g_prefix_error(error, "in the report that starts here, %s[%zu]: ", key, i);
      return false;
    }
  }
  return true;
}

static bool read_report(const struct stored_form *form, void *context, const json_t *root,
                        GError **error) {
  uint64_t version;
  if (!stored_count(root, "version", true, &version, error)) return false;
  if (version > JSON_REPORT_VERSION)
    return FAIL(error, "a report of version %" G_GUINT64_FORMAT " needs a newer Gleaner", version);
  if (version < 1 || !json_object_get(root, form->lists[0]))
    return FAIL(error,
                "not a report of 'gleaner %s --format=json': it needs a 'version' number and '%s'",
                form->subcommand, form->lists[0]);
  return read_list(form, context, root, form->lists[0], error) &&
         read_list(form, context, root, form->lists[1], error);
}

bool stored_parse(const struct stored_form *form, void *context, const char *file, const char *text,
                  GError **error) {
  json_error_t problem;
  json_auto_t *root = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
  if (!root) {
    g_autofree char *cause = printable_copy(problem.text);
    return FAIL(error, "%s:%d: not a JSON report: %s", file, MAX(problem.line, 1), cause);
  }
  if (read_report(form, context, root, error)) return true;
  /* Jansson keeps no positions, so the message has a path within the report instead. */
  unsigned line = 1;
  for (; g_ascii_isspace(*text); text++) line += *text == '\n';
  g_prefix_error(error, "%s:%u: ", file, line);
  return false;
}

char *stored_text(const char *path, GError **error) {
  return text_file_read(path, FILE_LIMIT, error);
}
