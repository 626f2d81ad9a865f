#include "cli/help.h"

#include <stdio.h>
#include <string.h>

#include "cli/fail.h"

enum { LINE_WIDTH = 80, OPTION_HELP_COLUMN = 26, SUMMARY_COLUMN = 10 };

/* Continues a line that has `column` characters with `text`, wrapped and aligned at `indent`. */
static void print_wrapped(int column, int indent, const char *text) {
  while (*text) {
    int length = (int)strcspn(text, " ");
    if (column + 1 + length >= LINE_WIDTH) {
      putchar('\n');
      column = 0;
    }
    column += printf("%*s%.*s", column <= indent ? indent - column : 1, "", length, text);
    text += length + (text[length] == ' ');
  }
  putchar('\n');
}

static void print_option(const char *name, const char *values, const char *help) {
  int column = printf("  --%s%s%s", name, values ? "=" : "", values ? values : "");
  print_wrapped(column < OPTION_HELP_COLUMN ? column : LINE_WIDTH, OPTION_HELP_COLUMN, help);
}

static void print_library_options(void) {
  puts("\nOptions of the library, also read from " OPTIONS_VARIABLE "=key=value:key=value\n"
       "(the first choice is the default):");
  for (const struct option_row *row = option_table; row->help; row++)
    print_option(row->name, row->values, row->help);
}

static int finish(void) {
  if (fflush(stdout) != 0 || ferror(stdout))
    fail(EXIT_GLEANER_FAILED, "cannot write to standard output: %m");
  return 0;
}

int help_overview(const struct subcommand *const *subcommands, size_t count) {
  for (size_t i = 0; i < count; i++)
    printf("%-6s gleaner %s %s\n", i ? "" : "Usage:", subcommands[i]->name, subcommands[i]->usage);
  puts("       gleaner [SUBCOMMAND] --help | --version\n\n"
       "A garbage collector and leak reporter for unmodified C programs.\n");
  for (size_t i = 0; i < count; i++)
    print_wrapped(printf("  %s", subcommands[i]->name), SUMMARY_COLUMN, subcommands[i]->summary);
  print_library_options();
  puts("\nExit status: the command's own if it failed; 23 for a finding; 125 if Gleaner\n"
       "could not do its job; 126 if COMMAND cannot be run; 127 if it was not found.");
  return finish();
}

int help_for_subcommand(const struct subcommand *subcommand) {
  printf("Usage: gleaner %s %s\n\n", subcommand->name, subcommand->usage);
  print_wrapped(0, 0, subcommand->summary);
  if (subcommand->own_options) puts("\nOptions:");
  for (const struct own_option *own = subcommand->own_options; own && own->name; own++)
    print_option(own->name, own->values, own->help);
  if (!subcommand->starts_no_program) print_library_options();
  return finish();
}

int help_version(void) {
  puts("gleaner " PACKAGE_VERSION);
  return finish();
}
