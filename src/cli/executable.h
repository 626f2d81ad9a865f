/* Which file a command names, and whether the loader would preload the library into it. */
#ifndef GLEANER_CLI_EXECUTABLE_H
#define GLEANER_CLI_EXECUTABLE_H

/* Searches PATH as the shell does, unless `name` has a slash. The result has one. Gives NULL with
 * errno set if there is no such executable file. */
const char *executable_find(const char *name);

/* Why the file would run without the library, as a sentence that names it; NULL if nothing is
 * known against it. A script is judged by its interpreter. */
const char *executable_obstacle(const char *path);

#endif
