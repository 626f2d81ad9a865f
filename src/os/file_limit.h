/* Getting a few descriptors in a process that has used up its own. */
#ifndef GLEANER_OS_FILE_LIMIT_H
#define GLEANER_OS_FILE_LIMIT_H

/* Around a pause or a report: raises the soft limit to the hard one. One caller at a time. */
void file_limit_raise(void);
void file_limit_restore(void);

/* For a process that is ending, and has no other thread. If it has used up its descriptors even to
 * the hard limit, closes a few through which nothing can be written or kept alive. */
void file_limit_give_up_some(void);

#endif
