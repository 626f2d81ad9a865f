/* Streams and reports made by hand. Nothing is freed: each test is a process of its own. */
#ifndef GLEANER_TEST_UNIT_REPORT_SYNTHETIC_H
#define GLEANER_TEST_UNIT_REPORT_SYNTHETIC_H

#include "report/formats.h"
#include "report/image.h"

/* The image, the time and the pid all come from the arguments. */
GString *stream_begin(uint64_t time, uint64_t pid, uint64_t forked_from, const char *executable);

#define PUT(stream, type, tail, tag, ...)                                                          \
  put_record((stream), (type), &(struct tag){__VA_ARGS__}, sizeof(struct tag), (tail))
void put_record(GString *stream, enum record_type type, const void *body, size_t size,
                const char *tail);

/* Its one frame is in no module, and is reported at the address `place`. */
void put_site(GString *stream, uint64_t owner, uint32_t id, uint64_t place);
void put_head(GString *stream, uint32_t site, uint64_t bytes, uint64_t blocks);
void put_check(GString *stream);
void put_end(GString *stream); /* with a check */

struct image *image_of(const GString *stream);

/* From words such as "parse", "parse:12" or "strdup@/usr/lib/libc.so.6", innermost first. "?" is a
 * frame with no name. The file is /src/app.c and the module /bin/app unless given. */
struct stack *stack_of(const char *words);

/* A leak report in which one process was checked. */
struct report *empty_report(void);
struct finding *add_leak(struct report *report, const char *stack, uint64_t bytes);
void add_held(struct finding *finding, const char *stack, uint64_t bytes);

char *rendered(void (*render)(const struct rendering *), const struct report *report);

#endif
