/* Items that wait for a partner, first come first served among those of one key. */
#ifndef GLEANER_REPORT_QUEUES_H
#define GLEANER_REPORT_QUEUES_H

#include <glib.h>

/* From strings to GQueue. */
GHashTable *queues_new(void);

/* Takes over `key`. */
void queues_push(GHashTable *queues, char *key, void *item);

#endif
