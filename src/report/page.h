/* The self-contained web page: a summary, a flame graph, a table of entries, and a drawing of the
 * selected one. This side writes the data; page/model.js describes it, and the scripts beside that
 * draw it. All strings are printable (user_text.h). */
#ifndef GLEANER_REPORT_PAGE_H
#define GLEANER_REPORT_PAGE_H

#include "report/formats.h"

/* Decides the colour. */
enum page_tone { PAGE_NEUTRAL, PAGE_GOOD, PAGE_BAD };

/* A row of the table: blocks from one stack, what only they lead to, and what leads to them. */
struct page_entry {
  const char *kind; /* such as "lost" or "retained" */
  enum page_tone tone;
  const char *headline;
  const char *origin; /* which processes; may be NULL */
  const struct stack *stack;
  struct record_amount own;
  struct record_amount total; /* with all that they hold, listed or not */
  bool cycle;
  const GArray *held; /* of struct holding, largest first; may be NULL */
  bool rooted;        /* whether `root` is a root's name, and not a remark that there is none */
  const char *root;   /* drawn above the rest; may be NULL */
  const GArray *path; /* of struct holding, from the root to just before these; may be NULL */
};

struct page_summary {
  const char *title;
  const char *command;
  enum page_tone tone;
  const char *verdict;
  const char *const *notes; /* ends with NULL */
};

struct page;

struct page *page_new(const struct rendering *rendering);

/* A tile of the summary. */
void page_add_amount(struct page *page, const char *label, struct record_amount amount);

void page_add_entry(struct page *page, const struct page_entry *entry);

/* Entries may overlap, as dominators do, so the flame graph is fed apart: each byte once. Each
 * kind gets a tower of its own. */
void page_add_to_flame(struct page *page, const char *kind, enum page_tone tone,
                       const struct stack *stack, uint64_t bytes);

/* Appends the whole document to the rendering, and frees the page. */
void page_finish(struct page *page, const struct page_summary *summary);

/* The files of page/, as page/embed.sh joins them. */
extern const char page_markup[], page_style[], page_script[];

#endif
