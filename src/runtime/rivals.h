/* Other allocators in the process, which would leave a check nothing to see. Call these before the
 * program runs. */
#ifndef GLEANER_RUNTIME_RIVALS_H
#define GLEANER_RUNTIME_RIVALS_H

#include <stdbool.h>

bool rival_is_sanitizer(void);

/* Before any other use of libc. A sanitizer replaces even strlen, and a first call would start it,
 * which ends the process before Gleaner can say why and give way. */
void rivals_avoid_waking(void);

/* Some module before Gleaner's defines malloc. It may yet pass its calls on. This one may be called
 * at any time, since it looks at no module that can be unloaded. */
bool rival_defines_malloc(void);

/* That module is a copy of Gleaner: a program linked with the archive has had it preloaded too. */
bool rival_is_gleaner(void);

#endif
