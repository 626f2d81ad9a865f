#include "report/amount.h"

int amount_compare(struct record_amount a, struct record_amount b) {
  if (a.bytes != b.bytes) return a.bytes > b.bytes ? -1 : 1;
  return (a.blocks < b.blocks) - (a.blocks > b.blocks);
}

/* Not printf's %'d: a report reads the same in every locale. */
void append_count(GString *out, uint64_t count, const char *one, const char *many) {
  size_t start = out->len;
  g_string_append_printf(out, "%" G_GUINT64_FORMAT, count);
  for (size_t at = out->len; at > start + 3; at -= 3) g_string_insert_c(out, (gssize)at - 3, ',');
  g_string_append_printf(out, " %s", count == 1 ? one : many);
}

void append_amount(GString *out, struct record_amount amount) {
  append_count(out, amount.bytes, "byte", "bytes");
  g_string_append(out, " in ");
  append_count(out, amount.blocks, "block", "blocks");
}

void append_size(GString *out, uint64_t bytes) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) {
    append_count(out, bytes, "byte", "bytes");
    return;
  }
  double size = (double)bytes / 1024;
  size_t unit = 0;
  /* The thresholds are where printf would round up to "1024" and to "10.0". */
  for (; size >= 1023.5; unit++) size /= 1024;
  g_string_append_printf(out, "%.*f %s", size < 9.95, size, units[unit]);
}
