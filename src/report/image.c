#include "report/image.h"

#include <gnu/lib-names.h>
#include <string.h>

#include "report/error.h"
#include "report/user_text.h"

bool same_process(const struct record_moment *a, const struct record_moment *b) {
  return a->pid == b->pid &&
         (a->pid_namespace == b->pid_namespace || !a->pid_namespace || !b->pid_namespace);
}

static void cancel_launch(struct image *image, const struct record_moment *moment) {
  for (guint i = image->launches->len; i-- > 0;) {
    const struct launch *launch = &g_array_index(image->launches, struct launch, i);
    if (same_process(&launch->moment, moment) &&
        launch->moment.nanoseconds == moment->nanoseconds) {
      g_array_remove_index(image->launches, i);
      return;
    }
  }
}

static bool is_defined(GHashTable *ids, uint32_t id) {
  return g_hash_table_contains(ids, GUINT_TO_POINTER(id));
}

/* Checking here spares those who later walk the stream for its findings. */
static bool references_resolve(const struct record *record, GHashTable *modules,
                               GHashTable *sites) {
  switch (record->type) {
  case RECORD_MODULE:
    g_hash_table_add(modules, GUINT_TO_POINTER(record->module->id));
    return true;
  case RECORD_SITE:
    g_hash_table_add(sites, GUINT_TO_POINTER(record->site->id));
    for (uint32_t i = 0; i < record->site->frame_count; i++) {
      uint32_t module = record->frames[i].module;
      if (module != RECORD_NO_MODULE && !is_defined(modules, module)) return false;
    }
    return true;
  case RECORD_LOST:
    return is_defined(sites, record->lost->site) && is_defined(sites, record->lost->head_site);
  case RECORD_KEPT:
    return is_defined(sites, record->kept->site);
  case RECORD_RECLAIMED:
    return is_defined(sites, record->reclaimed->site);
  case RECORD_AUDIT_FINDING:
    return is_defined(sites, record->audit_finding->site);
  default:
    return true;
  }
}

static void note(struct image *image, const struct record *record) {
  switch (record->type) {
  case RECORD_LAUNCH:
    g_array_append_vals(image->launches,
                        &(struct launch){record->launch->moment, record->strings[0]}, 1);
    break;
  case RECORD_LAUNCH_FAILED:
    cancel_launch(image, &record->launch->moment);
    break;
  case RECORD_SIGNAL_SENT:
    g_array_append_vals(image->signals_sent, &record->signal_sent->target, 1);
    break;
  case RECORD_UNCHECKED:
    image->trouble = printable(record->strings[0]);
    break;
  case RECORD_END:
    image->ended = true;
    break;
  case RECORD_GRAPH:
    image->has_begun_graph = true;
    break;
  case RECORD_CHECKED:
    image->has_graph = image->has_begun_graph;
    image->checked = true;
    image->last_check = *record->checked;
    break;
  case RECORD_AUDIT_TOTALS:
    image->checked = true;
    image->audit = *record->audit_totals;
    break;
  default:
    break;
  }
}

/* Notes every record, and keeps of the bytes only those before any damage. */
static void read_records(struct image *image, struct stream *stream, GBytes *bytes) {
  g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);
  const char *sound_end = stream->next;
  for (struct record record; stream_next(stream, &record); sound_end = stream->next) {
    stream->damaged = !references_resolve(&record, modules, sites);
    if (stream->damaged) break;
    note(image, &record);
  }
  image->bytes =
      g_bytes_new_from_bytes(bytes, 0, (size_t)(sound_end - (const char *)stream->header));
}

struct image *image_read(GBytes *bytes, GError **error) {
  struct stream stream = stream_over(bytes);
  struct record first;
  bool named = stream_next(&stream, &first);
  if (!named && !stream.damaged) return NULL;
  if (!named || first.type != RECORD_START) {
    (void)FAIL(error, "its records are damaged, or come from another version of libgleaner");
    return NULL;
  }
  /* Run as a command, the loader stays the executable, and names its program in AT_EXECFN. */
  bool is_loader = !strcmp(base_name(first.strings[0]), LD_SO);
  struct image *image = g_new(struct image, 1);
  *image = (struct image){
      .start = *first.start,
      .executable = first.strings[is_loader ? 1 : 0],
      .run_as = first.strings[1],
      .arguments = first.strings[2],
      .launches = g_array_new(FALSE, FALSE, sizeof(struct launch)),
      .signals_sent = g_array_new(FALSE, FALSE, sizeof(struct record_moment)),
  };
  read_records(image, &stream, bytes);

  if (stream.damaged) {
    image->trouble = "its records are damaged";
  } else if (stream.header->undelivered) {
    g_autofree char *reason = g_strconcat(
        "it could not write its records: ", g_strerror((int)stream.header->undelivered), NULL);
    image->trouble = printable(reason);
  } else if (image->ended && !image->checked && !image->trouble) {
    image->trouble = "it ended without a check";
  }
  return image;
}

struct image *image_map(int descriptor, GError **error) {
  g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, FALSE, error);
  if (!file) return NULL;
  g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
  return image_read(bytes, error);
}

void image_free(struct image *image) {
  g_array_unref(image->launches);
  g_array_unref(image->signals_sent);
  g_bytes_unref(image->bytes);
  g_free(image);
}

const char *image_command(const struct image *image) {
  return printable(*image->arguments ? image->arguments : image->run_as);
}

bool image_was_replaced(const struct image *image) {
  for (guint i = 0; i < image->launches->len; i++) {
    const struct launch *launch = &g_array_index(image->launches, struct launch, i);
    if (same_process(&launch->moment, &image->start.moment)) return true;
  }
  return false;
}
