#include "support/command.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT_S = 120, POLLS_PER_SECOND = 200, CANNOT_RUN = 127, SIGNALLED = 128 };

static void redirect(int descriptor, const char *path, int flags) {
  if (dup2(open(path, flags), descriptor) < 0) _exit(CANNOT_RUN);
}

__attribute__((noreturn)) static void become(const struct command *command,
                                             const struct child *child, const char *in_path) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  redirect(STDIN_FILENO, in_path, O_RDONLY);
  redirect(STDOUT_FILENO, child->out_path, O_WRONLY | O_APPEND);
  redirect(STDERR_FILENO, child->err_path, O_WRONLY | O_APPEND);
  closefrom(STDERR_FILENO + 1);
  unsetenv("BXFI_MAP"); /* Would make a Criterion binary take itself for a test's worker. */
  unsetenv("LD_PRELOAD");
  unsetenv("GLEANER_OPTIONS");
  if (command->gleaner) {
    setenv("LD_PRELOAD", built_library(), 1);
    setenv("GLEANER_OPTIONS", command->gleaner, 1);
  }
  for (const char *const *setting = command->env; setting && *setting; setting++)
    putenv((char *)*setting);
  if (!command->directory || chdir(command->directory) == 0)
    execvp(command->argv[0], (char *const *)command->argv);
  perror(command->argv[0]);
  _exit(CANNOT_RUN);
}

static const char *stream_file(const char *content) {
  static unsigned count;
  return write_whole_file(formatted("%s/.stream%u", temp_directory(), count++), content);
}

struct child start_command(struct command command) {
  const char *in_path = stream_file(command.input ? command.input : "");
  struct child child = {.name = command.argv[0],
                        .out_path = stream_file(""),
                        .err_path = stream_file(""),
                        .timeout_s = command.timeout_s ? command.timeout_s : DEFAULT_TIMEOUT_S};
  child.pid = fork();
  if (child.pid == 0) become(&command, &child, in_path);
  cr_assert(child.pid > 0);
  return child;
}

/* Leaves the child unreaped, so that its id still names its process group. */
bool has_ended(struct child child) {
  siginfo_t info = {0};
  return waitid(P_PID, (id_t)child.pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

static void pause_or_give_up(struct child child, unsigned polls) {
  if (polls >= child.timeout_s * POLLS_PER_SECOND) {
    kill(-child.pid, SIGKILL);
    cr_assert_fail("%s hung\nstdout: %.2000s\nstderr: %.4000s", child.name,
                   read_whole_file(child.out_path), read_whole_file(child.err_path));
  }
  poll(NULL, 0, 1000 / POLLS_PER_SECOND);
}

void await_output(struct child child, const char *text) {
  for (unsigned polls = 0;; polls++) {
    bool ended = has_ended(child);
    char *out = read_whole_file(child.out_path);
    bool written = strstr(out, text);
    free(out);
    if (written) return;
    cr_assert(!ended, "%s ended before writing '%s'\nstderr: %.4000s", child.name, text,
              read_whole_file(child.err_path));
    pause_or_give_up(child, polls);
  }
}

struct outcome finish_command(struct child child) {
  for (unsigned polls = 0; !has_ended(child); polls++) pause_or_give_up(child, polls);
  kill(-child.pid, SIGKILL);
  int status = 0;
  struct rusage usage;
  cr_assert(wait4(child.pid, &status, 0, &usage) == child.pid);
  return (struct outcome){
      .status = WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status),
      .out = read_whole_file(child.out_path),
      .err = read_whole_file(child.err_path),
      .peak_bytes = (size_t)usage.ru_maxrss * 1024,
  };
}

struct outcome run_command(struct command command) {
  return finish_command(start_command(command));
}
