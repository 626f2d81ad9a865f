/* The option `stats`. */
#ifndef GLEANER_RUNTIME_STATS_FILE_H
#define GLEANER_RUNTIME_STATS_FILE_H

/* Writes the file, if one was asked for. */
void stats_file_write(void);

#endif
