#include "chart.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 720, ROW_HEIGHT = 16, LABELS_END = 130, EVEN_X = 500, DOUBLING_WIDTH = 80 };

/* The scale, in doublings from even. */
enum { LEAST = -4, MOST = 2 };

static char *body;
static size_t body_length;
static FILE *drawing;
static int bottom = 2 * ROW_HEIGHT;

static double x_of(double ratio) {
  return EVEN_X + DOUBLING_WIDTH * fmin(fmax(log2(ratio), LEAST), MOST);
}

void chart_add_heading(const char *title, const char *contender, const char *peer) {
  if (!drawing) drawing = open_memstream(&body, &body_length);
  if (!drawing) err(EXIT_FAILURE, "open_memstream");
  bottom += 2 * ROW_HEIGHT;
  fprintf(drawing, "<text x='8' y='%d' font-weight='bold'>%s: %s against %s</text>\n", bottom,
          title, contender, peer);
  bottom += ROW_HEIGHT / 4;
}

void chart_add_row(const char *name, double time_ratio, double memory_ratio) {
  bottom += ROW_HEIGHT;
  double x = x_of(time_ratio);
  fprintf(drawing,
          "<text x='%d' y='%d' text-anchor='end'>%s</text><text x='%d' y='%d'>%.2f</text>"
          "<rect x='%.1f' y='%d' width='%.1f' height='11' fill='%s'/>"
          "<circle cx='%.1f' cy='%d' r='3' stroke='white'/>\n",
          LABELS_END, bottom, name, LABELS_END + 10, bottom, time_ratio, fmin(x, EVEN_X),
          bottom - 10, fabs(x - EVEN_X), time_ratio <= 1 ? "#3b82c4" : "#e08a2e",
          x_of(memory_ratio), bottom - 4);
}

void chart_write(const char *path) {
  if (!drawing) return;
  FILE *file = fopen(path, "w");
  if (fclose(drawing) != 0 || !file) err(EXIT_FAILURE, "%s", path);
  fprintf(file,
          "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
          "font-size='12'>\n<rect width='100%%' height='100%%' fill='white'/>\n"
          "<text x='8' y='16'>Bars: time. Dots: peak memory. Left is better.</text>\n",
          WIDTH, bottom + ROW_HEIGHT);
  for (int doublings = LEAST; doublings <= MOST; doublings++)
    fprintf(file,
            "<path d='M%.0f 40V%d' stroke='%s'/><text x='%.0f' y='35' text-anchor='middle'>%s%d"
            "</text>\n",
            x_of(exp2(doublings)), bottom + 4, doublings ? "#ddd" : "#888", x_of(exp2(doublings)),
            doublings < 0 ? "1/" : "", 1 << abs(doublings));
  fprintf(file, "%s</svg>\n", body);
  if (fclose(file) != 0) err(EXIT_FAILURE, "%s", path);
  free(body);
}
