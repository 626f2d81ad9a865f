#include "cli/arguments.h"

#include <getopt.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "cli/fail.h"
#include "cli/help.h"

/* getopt_long names a long option by its index plus FIRST_CODE, clear of every short option. */
enum { MAX_OPTIONS = 64, FIRST_CODE = 256, MESSAGE_BYTES = 1024 };

/* The subcommand's own options, then the library's, then --help. */
struct accepted {
  struct option list[MAX_OPTIONS + 1];
  int count;
  int own_count;
};

static void accept_option(struct accepted *accepted, const char *name, int has_arg) {
  CHECK(accepted->count < MAX_OPTIONS);
  accepted->list[accepted->count] =
      (struct option){name, has_arg, NULL, FIRST_CODE + accepted->count};
  accepted->count++;
}

static void accept_all(struct accepted *accepted, const struct subcommand *subcommand) {
  for (const struct own_option *own = subcommand->own_options; own && own->name; own++)
    accept_option(accepted, own->name,
                  own->value_is_optional ? optional_argument
                  : own->values          ? required_argument
                                         : no_argument);
  accepted->own_count = accepted->count;
  if (!subcommand->starts_no_program)
    for (const struct option_row *row = option_table; row->help; row++)
      accept_option(accepted, row->name, required_argument);
  accept_option(accepted, "help", no_argument);
}

__attribute__((noreturn)) static void refuse(const struct accepted *accepted, const char *word) {
  if (optopt >= FIRST_CODE) {
    const struct option *option = &accepted->list[optopt - FIRST_CODE];
    fail(EXIT_GLEANER_FAILED, "option '--%s' %s value", option->name,
         option->has_arg ? "needs a" : "takes no");
  }
  char storage[MESSAGE_BYTES];
  struct text names = text_over(storage, sizeof storage);
  for (int i = 0; i < accepted->count; i++)
    text_format(&names, "%s --%s", i ? "," : "", accepted->list[i].name);
  fail(EXIT_GLEANER_FAILED, "unknown option '%.*s'; the options are%s", (int)strcspn(word, "="),
       word, storage);
}

void arguments_parse(const struct subcommand *subcommand, int argc, char **argv,
                     struct invocation *invocation) {
  struct accepted accepted = {0};
  accept_all(&accepted, subcommand);
  char storage[MESSAGE_BYTES];
  struct text error = text_over(storage, sizeof storage);
  *invocation = (struct invocation){0};
  bool environment_is_valid = subcommand->starts_no_program ||
                              options_parse(&invocation->options, getenv(OPTIONS_VARIABLE), &error);
  const char *environment_fault = g_strdup(storage);
  error = text_over(storage, sizeof storage);

  opterr = 0;
  for (;;) {
    const char *word = argv[optind];
    int code = getopt_long(argc, argv, "+h", accepted.list, NULL);
    if (code == -1) break;
    int index = code - FIRST_CODE;
    if (code == 'h' || index == accepted.count - 1) exit(help_for_subcommand(subcommand));
    if (index < 0) refuse(&accepted, word);
    if (index < accepted.own_count)
      subcommand->own_options[index].take(optarg);
    else if (!options_set(&invocation->options, &option_table[index - accepted.own_count], optarg,
                          &error))
      fail(EXIT_GLEANER_FAILED, "%s", storage);
  }
  /* Only now, so that --help works whatever the environment holds. */
  if (!environment_is_valid) fail(EXIT_GLEANER_FAILED, OPTIONS_VARIABLE ": %s", environment_fault);
  invocation->command = argv + optind;
}
