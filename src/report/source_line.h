/* Lines of source files, to quote. */
#ifndef GLEANER_REPORT_SOURCE_LINE_H
#define GLEANER_REPORT_SOURCE_LINE_H

/* The line, trimmed, printable and cut to a readable length; NULL if it is blank or not at hand. */
char *source_line(const char *path, unsigned number);

#endif
