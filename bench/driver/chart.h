/* The benchmark's ratios as an SVG picture: a bar for time and a dot for memory, on one logarithmic
 * scale. Labels come from the catalog, and have nothing to escape. */
#ifndef GLEANER_BENCH_CHART_H
#define GLEANER_BENCH_CHART_H

void chart_add_heading(const char *title, const char *contender, const char *peer);
void chart_add_row(const char *name, double time_ratio, double memory_ratio);
void chart_write(const char *path);

#endif
