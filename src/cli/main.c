/* The gleaner command: picks the subcommand. */
#include <errno.h>
#include <glib.h>

#include "cli/arguments.h"
#include "cli/fail.h"
#include "cli/help.h"

static const struct subcommand *const subcommands[] = {
    &run_subcommand, &leaks_subcommand, &audit_subcommand, &status_subcommand, &heap_subcommand,
};

static const struct subcommand *find_subcommand(const char *name) {
  /* Only the library runs this one, so no list shows it. */
  if (!g_strcmp0(name, report_records_subcommand.name)) return &report_records_subcommand;
  const char *names = "";
  for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
    if (!g_strcmp0(name, subcommands[i]->name)) return subcommands[i];
    names = g_strdup_printf("%s%s %s", names, i ? "," : "", subcommands[i]->name);
  }
  fail(EXIT_GLEANER_FAILED, "%s; the subcommands are%s (see 'gleaner --help')",
       name ? g_strdup_printf("unknown subcommand '%s'", name) : "no subcommand given", names);
}

int main(int argc, char **argv) {
  program_invocation_short_name = "gleaner";
  const char *first = argc > 1 ? argv[1] : NULL;
  if (!g_strcmp0(first, "--version")) return help_version();
  if (!g_strcmp0(first, "help") && argc > 2) return help_for_subcommand(find_subcommand(argv[2]));
  if (!g_strcmp0(first, "help") || !g_strcmp0(first, "--help") || !g_strcmp0(first, "-h"))
    return help_overview(subcommands, COUNT_OF(subcommands));

  const struct subcommand *subcommand = find_subcommand(first);
  struct invocation invocation;
  arguments_parse(subcommand, argc - 1, argv + 1, &invocation);
  return subcommand->main(&invocation);
}
