/* Stopping threads with a signal, where ptrace is denied or taken. */
#ifndef GLEANER_WORLD_SIGNALLER_H
#define GLEANER_WORLD_SIGNALLER_H

/* As world_stop, leaving what it learns in findings.h. Needs proc_locate. */
const char *signaller_stop(void);
void signaller_resume(void);

#endif
