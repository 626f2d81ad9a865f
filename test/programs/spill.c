/* Does what each argument says, in turn. It needs no other file, so that tests can rebuild it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

struct node {
  struct node *next;
  char *text;
};

static void *volatile latest;
static char *volatile kept;
static char *volatile inside;

APART static void lose_name(void) { latest = strdup("nine char"); /* the line to blame */ }

APART static void lose_buffer(void) { latest = malloc(1000); }

APART static char *new_text(void) { return latest = calloc(1, 100); }

APART static void lose_record(void) {
  struct node *record = latest = calloc(1, sizeof *record);
  record->text = new_text();
}

APART static void lose_ring(void) {
  struct node *first = latest = calloc(1, sizeof *first);
  first->next = latest = calloc(1, sizeof *first);
  first->next->next = first;
}

APART static void keep_blocks(void) {
  kept = calloc(1, 70);
  char *block = calloc(1, 50);
  inside = block + 20;
}

static void wait_for_signal(void) {
  puts("ready");
  fflush(stdout);
  pause();
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    if (!strcmp(argv[i], "name")) lose_name();
    if (!strcmp(argv[i], "buffer")) lose_buffer();
    if (!strcmp(argv[i], "record")) lose_record();
    if (!strcmp(argv[i], "ring")) lose_ring();
    if (!strcmp(argv[i], "keep")) keep_blocks();
    latest = NULL;
    if (!strcmp(argv[i], "wait")) wait_for_signal();
    if (!strcmp(argv[i], "abort")) abort();
    if (!strcmp(argv[i], "fail")) return 3;
  }
  return 0;
}
