// gleaner.h from C++.
#include <gleaner.h>

#include <string>

int main() {
  const volatile uintptr_t hidden = ~reinterpret_cast<uintptr_t>(new std::string(1000, 'k'));
  if (gleaner_keep(reinterpret_cast<void *>(~hidden)) != 0) return 1;
  gleaner_disable();
  for (int i = 0; i < 1000; i++) new std::string(1000, '#');
  if (gleaner_collect() != -1) return 2;
  gleaner_enable();
  if (gleaner_collect() != 0 || gleaner_collect() != 0) return 3;
  gleaner_stats stats;
  gleaner_get_stats(&stats, sizeof stats);
  if (stats.reclaimed_blocks < 1800) return 4;
  for (int i = 0; i < 2000; i++) new std::string(1000, '#');
  return *reinterpret_cast<std::string *>(~hidden) == std::string(1000, 'k') ? 0 : 5;
}
