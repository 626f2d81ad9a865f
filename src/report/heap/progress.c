#include "report/heap/progress.h"

#include <stdbool.h>
#include <stdio.h>

#include "report/amount.h"
#include "report/destination.h"

#define ERASE_LINE "\r\033[K"

static const char *current_step;
static uint64_t total;
static bool is_wanted;
static bool is_shown;

void progress_begin(const char *step, uint64_t blocks) {
  current_step = step;
  total = blocks;
  is_wanted = blocks >= PROGRESS_INTERVAL && destination_takes_escapes(NULL);
  progress_show(0);
}

void progress_show(uint64_t done) {
  if (!is_wanted) return;
  g_autoptr(GString) blocks = g_string_new(NULL);
  append_count(blocks, total, "block", "blocks");
  fprintf(stderr, ERASE_LINE "gleaner: %s %s: %d%%", current_step, blocks->str,
          (int)(100 * MIN(done, total) / total));
  is_shown = true;
}

void progress_end(void) {
  if (is_shown) fputs(ERASE_LINE, stderr);
  is_wanted = is_shown = false;
}
