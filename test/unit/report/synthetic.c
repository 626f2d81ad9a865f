#include "unit/report/synthetic.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "report/user_text.h"

static void put_with_tail(GString *stream, enum record_type type, const void *body, size_t size,
                          const void *tail, size_t tail_size) {
  size_t used = sizeof(struct record_header) + size + tail_size;
  size_t padding = -used % RECORD_ALIGNMENT;
  struct record_header header = {type, (uint32_t)(used + padding)};
  g_string_append_len(stream, (const char *)&header, sizeof header);
  g_string_append_len(stream, body, (gssize)size);
  g_string_append_len(stream, tail, (gssize)tail_size);
  while (padding--) g_string_append_c(stream, '\0');
}

void put_record(GString *stream, enum record_type type, const void *body, size_t size,
                const char *tail) {
  put_with_tail(stream, type, body, size, tail ? tail : "", tail ? strlen(tail) + 1 : 0);
}

GString *stream_begin(uint64_t time, uint64_t pid, uint64_t forked_from, const char *executable) {
  struct stream_header header = {.version = RECORDS_VERSION};
  memcpy(header.magic, RECORDS_MAGIC, sizeof header.magic);
  GString *stream = g_string_new_len((const char *)&header, sizeof header);
  GString *tail = g_string_new(NULL);
  for (int i = 0; i < 3; i++) g_string_append_c(g_string_append(tail, executable), '\0');
  struct record_start start = {time, forked_from, {time, 0, pid}, RECORD_MODE_LEAKS, 0};
  put_with_tail(stream, RECORD_START, &start, sizeof start, tail->str, tail->len);
  return stream;
}

void put_site(GString *stream, uint64_t owner, uint32_t id, uint64_t place) {
  struct record_site site = {.owner = owner, .id = id, .frame_count = 1};
  struct record_frame frame = {.offset = place + 1};
  put_with_tail(stream, RECORD_SITE, &site, sizeof site, &frame, sizeof frame);
}

void put_head(GString *stream, uint32_t site, uint64_t bytes, uint64_t blocks) {
  PUT(stream, RECORD_LOST, NULL, record_lost, site, site, RECORD_HEAD, 0, {bytes, blocks});
}

void put_check(GString *stream) {
  PUT(stream, RECORD_CHECKED, NULL, record_checked, .still_reachable = {0});
}

void put_end(GString *stream) {
  put_check(stream);
  PUT(stream, RECORD_END, NULL, record_end, 0, 0);
}

struct image *image_of(const GString *stream) {
  struct image *image = image_read(g_bytes_new(stream->str, stream->len), NULL);
  cr_assert_not_null(image);
  return image;
}

static struct frame *frame_of(char *word) {
  struct frame *frame = g_new0(struct frame, 1);
  char *module = strchr(word, '@');
  if (module) *module++ = '\0';
  char *line = strrchr(word, ':');
  if (line && g_ascii_isdigit(line[1])) {
    frame->line = (unsigned)strtoul(line + 1, NULL, 10);
    *line = '\0';
  }
  frame->module = printable(module ? module : "/bin/app");
  frame->offset = 0x1000 + frame->line;
  if (strcmp(word, "?") != 0) {
    frame->function = frame->symbol = printable(word);
    frame->file = printable(module ? NULL : "/src/app.c");
  }
  return frame;
}

struct stack *stack_of(const char *words) {
  char **list = g_strsplit(words, " ", -1);
  struct stack *stack = g_new0(struct stack, 1);
  stack->depth = g_strv_length(list);
  stack->frames = g_new(const struct frame *, stack->depth);
  for (size_t i = 0; i < stack->depth; i++) stack->frames[i] = frame_of(list[i]);
  return stack;
}

struct report *empty_report(void) {
  struct report *report = report_new(REPORT_LEAKS);
  report->command = "app";
  report->processes_checked = 1;
  return report;
}

struct finding *add_leak(struct report *report, const char *stack, uint64_t bytes) {
  struct finding *finding = finding_new(FINDING_LOST, stack_of(stack));
  finding->direct = (struct record_amount){bytes, 1};
  finding->processes = 1;
  finding->first_command = "app";
  finding->first_pid = 7;
  g_ptr_array_add(finding->programs, "/bin/app");
  g_ptr_array_add(report->findings, finding);
  return finding;
}

void add_held(struct finding *finding, const char *stack, uint64_t bytes) {
  g_array_append_vals(finding->held, &(struct holding){stack_of(stack), {bytes, 1}}, 1);
}

char *rendered(void (*render)(const struct rendering *), const struct report *report) {
  GString *out = g_string_new(NULL);
  render(&(struct rendering){out, report, "/src", false});
  return out->str;
}
