/* The functions that start and signal other programs. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/export.h"
#include "preload/next.h"
#include "runtime/launch.h"

static int run_execve(struct launch *launch, char *const *environment) {
  return (launch->searches_path ? NEXT(execvpe) : NEXT(execve))(launch->file, launch->arguments,
                                                                environment);
}

static int replace(const char *file, bool searches_path, char *const *arguments,
                   char *const *environment) {
  return launch_program(
      &(struct launch){AT_FDCWD, file, searches_path, true, environment, run_execve, arguments, 0});
}

EXPORT_WEAK int execve(const char *path, char *const arguments[], char *const environment[]) {
  return replace(path, false, arguments, environment);
}

EXPORT_WEAK int execv(const char *path, char *const arguments[]) {
  return replace(path, false, arguments, environ);
}

EXPORT_WEAK int execvpe(const char *file, char *const arguments[], char *const environment[]) {
  return replace(file, true, arguments, environment);
}

EXPORT_WEAK int execvp(const char *file, char *const arguments[]) {
  return replace(file, true, arguments, environ);
}

enum list_form { EXECL, EXECLP, EXECLE };

static int replace_from_list(enum list_form form, const char *file, const char *first,
                             va_list rest) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 1;
  while (va_arg(counting, char *)) count++;
  va_end(counting);
  char *arguments[count + 1];
  arguments[0] = (char *)first;
  for (size_t i = 1; i <= count; i++) arguments[i] = va_arg(rest, char *);
  return replace(file, form == EXECLP, arguments, form == EXECLE ? va_arg(rest, char **) : environ);
}

#define DEFINE_LIST_FORM(name, form)                                                               \
  EXPORT_WEAK int name(const char *file, const char *first, ...) {                                 \
    va_list rest;                                                                                  \
    va_start(rest, first);                                                                         \
    int result = replace_from_list(form, file, first, rest);                                       \
    va_end(rest);                                                                                  \
    return result;                                                                                 \
  }

DEFINE_LIST_FORM(execl, EXECL)
DEFINE_LIST_FORM(execlp, EXECLP)
DEFINE_LIST_FORM(execle, EXECLE)

static int run_fexecve(struct launch *launch, char *const *environment) {
  return NEXT(fexecve)(launch->directory, launch->arguments, environment);
}

EXPORT_WEAK int fexecve(int descriptor, char *const arguments[], char *const environment[]) {
  return launch_program(
      &(struct launch){descriptor, "", false, true, environment, run_fexecve, arguments, 0});
}

struct execveat_call {
  char *const *arguments;
  int flags;
};

static int run_execveat(struct launch *launch, char *const *environment) {
  const struct execveat_call *call = launch->arguments;
  return NEXT(execveat)(launch->directory, launch->file, call->arguments, environment, call->flags);
}

EXPORT_WEAK int execveat(int directory, const char *path, char *const arguments[],
                         char *const environment[], int flags) {
  struct execveat_call call = {arguments, flags};
  return launch_program(
      &(struct launch){directory, path, false, true, environment, run_execveat, &call, 0});
}

struct spawn_call {
  const posix_spawn_file_actions_t *actions;
  const posix_spawnattr_t *attributes;
  char *const *arguments;
};

static int run_spawn(struct launch *launch, char *const *environment) {
  const struct spawn_call *call = launch->arguments;
  return (launch->searches_path ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
      &launch->child, launch->file, call->actions, call->attributes, call->arguments, environment);
}

static int spawn(pid_t *child, const char *file, bool searches_path, struct spawn_call call,
                 char *const *environment) {
  struct launch launch = {AT_FDCWD, file, searches_path, false, environment, run_spawn, &call, 0};
  int error = launch_program(&launch);
  if (child && !error) *child = launch.child;
  return error;
}

EXPORT_WEAK int posix_spawn(pid_t *child, const char *path,
                            const posix_spawn_file_actions_t *actions,
                            const posix_spawnattr_t *attributes, char *const arguments[],
                            char *const environment[]) {
  return spawn(child, path, false, (struct spawn_call){actions, attributes, arguments},
               environment);
}

EXPORT_WEAK int posix_spawnp(pid_t *child, const char *file,
                             const posix_spawn_file_actions_t *actions,
                             const posix_spawnattr_t *attributes, char *const arguments[],
                             char *const environment[]) {
  return spawn(child, file, true, (struct spawn_call){actions, attributes, arguments}, environment);
}

EXPORT_WEAK int system(const char *command) {
  char *repaired = launch_shell_command(command);
  if (!repaired) return NEXT(system)(command);
  int status = NEXT(system)(repaired);
  free(repaired);
  return status;
}

EXPORT_WEAK FILE *popen(const char *command, const char *mode) {
  char *repaired = launch_shell_command(command);
  if (!repaired) return NEXT(popen)(command, mode);
  FILE *stream = NEXT(popen)(repaired, mode);
  free(repaired);
  return stream;
}

EXPORT_WEAK int kill(pid_t target, int number) {
  if (number) launch_note_signal(target);
  return NEXT(kill)(target, number);
}

EXPORT_WEAK int killpg(pid_t group, int number) {
  if (number) launch_note_signal(0);
  return NEXT(killpg)(group, number);
}
