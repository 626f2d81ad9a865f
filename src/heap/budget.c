#include "heap/budget.h"

#include "os/cpu.h"

_Alignas(CACHE_LINE_BYTES) struct heap_budget heap_budget = {.limit = SIZE_MAX,
                                                             .ceiling = SIZE_MAX};
