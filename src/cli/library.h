/* Finding the libgleaner.so that belongs to this command. */
#ifndef GLEANER_CLI_LIBRARY_H
#define GLEANER_CLI_LIBRARY_H

/* An absolute path to the library that is fit for LD_PRELOAD. It is sought relative to the running
 * executable, so the build tree and a moved prefix both work. Fails if there is none. */
const char *library_preload_path(void);

/* The way from one absolute directory to another, such as "../lib". */
const char *relative_directory(const char *from, const char *to);

#endif
