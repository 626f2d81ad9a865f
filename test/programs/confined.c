/* Usage: confined fail|kill CALL_NUMBER PROGRAM [ARGUMENT...]
 * Runs a program under a filter that it inherits and cannot read, as a container would. */
#include <errno.h>

#include "filter.h"

int main(int argc, char **argv) {
  EXPECT(argc > 3);
  bool kills = strcmp(argv[1], "kill") == 0;
  answer_call_with((unsigned)strtoul(argv[2], NULL, 10),
                   kills ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM);
  execvp(argv[3], argv + 3);
  unexpected("a program that can be run", __FILE__, __LINE__);
}
