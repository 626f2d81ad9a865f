#include "report/spans.h"

static int compare_starts(const void *left, const void *right) {
  const struct address_span *a = left, *b = right;
  return (a->start > b->start) - (a->start < b->start);
}

void spans_sort(GArray *table) { g_array_sort(table, compare_starts); }

static struct address_span *span_at(GArray *table, size_t index) {
  return (void *)(table->data + index * g_array_get_element_size(table));
}

void *spans_find(GArray *table, uint64_t address) {
  size_t low = 0, high = table->len;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (span_at(table, middle)->start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low && address < span_at(table, low - 1)->end ? span_at(table, low - 1) : NULL;
}
