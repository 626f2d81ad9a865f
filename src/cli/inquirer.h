/* Asks a running process a question: the command's side of graph/inquiry.h. */
#ifndef GLEANER_CLI_INQUIRER_H
#define GLEANER_CLI_INQUIRER_H

#include "graph/inquiry.h"
#include "report/image.h"

void inquirer_take_pid(const char *pid);

/* A row for a table of struct own_option. */
#define PID_OPTION                                                                                 \
  { "pid", "PID", "ask this running process, which then runs on", inquirer_take_pid, false }

/* 0 if there was no --pid. */
int inquirer_pid(void);

/* The answer of that process. Fails (cli/fail.h) if there is none, or it is RECORD_UNCHECKED. */
struct image *inquirer_ask(enum inquiry_kind kind, uint8_t argument);

#endif
