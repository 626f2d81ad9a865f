/* Source lines and inlined calls, from DWARF. */
#ifndef GLEANER_REPORT_DEBUG_INFO_H
#define GLEANER_REPORT_DEBUG_INFO_H

#include <elfutils/libdw.h>

#include "report/frame.h"

struct debug_info;

/* `dwarf` outlives the result. */
struct debug_info *debug_info_new(Dwarf *dwarf);
void debug_info_free(struct debug_info *info);

/* Adds to the empty `frames` a struct frame for each function that is at `address`, innermost
 * first, with what DWARF knows: symbol, debug_name, file, line and inlined. It may add none. */
void debug_info_describe(struct debug_info *info, Dwarf_Addr address, GArray *frames);

#endif
