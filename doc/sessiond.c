/* A small daemon with two faults, for the walk-through in heap.md. It reads lines such as
 * "login alice" from the pipe `requests`, and after each batch writes a count to `replies`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 1024, INBOX_BYTES = 10000, TEMPLATES = 40, TEMPLATE_BYTES = 50000 };

struct session {
  struct session *next;
  char *user;
  char *inbox;
};

static struct session **session_table;
char *templates[TEMPLATES];

static void *checked(void *block) {
  if (!block) abort();
  return block;
}

static void add_session(const char *user) {
  unsigned hash = 0;
  for (const char *at = user; *at; at++) hash = hash * 31 + (unsigned char)*at;
  struct session *session = checked(malloc(sizeof *session));
  session->user = checked(strdup(user));
  session->inbox = checked(calloc(1, INBOX_BYTES));
  session->next = session_table[hash % BUCKETS];
  session_table[hash % BUCKETS] = session; /* The hoard: no session ever expires. */
}

static void handle_request(const char *line) {
  char *words = checked(strdup(line));
  const char *verb = strtok(words, " \n");
  const char *user = strtok(NULL, " \n");
  if (!user || strcmp(verb, "login") != 0) return; /* The leak: `words` is not freed. */
  add_session(user);
  free(words);
}

static void load_templates(void) {
  for (size_t i = 0; i < TEMPLATES; i++) templates[i] = checked(calloc(1, TEMPLATE_BYTES));
}

static void serve(void) {
  FILE *requests = checked(fopen("requests", "r"));
  unsigned count = 0;
  for (char line[256]; fgets(line, sizeof line, requests); count++) handle_request(line);
  fclose(requests);
  FILE *replies = checked(fopen("replies", "w"));
  fprintf(replies, "%u requests\n", count);
  fclose(replies);
}

int main(void) {
  session_table = checked(calloc(BUCKETS, sizeof(struct session *)));
  load_templates();
  for (;;) serve();
}
