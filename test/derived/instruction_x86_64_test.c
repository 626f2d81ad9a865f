/* Compares the decoder with objdump on the whole of libc, which has SSE, AVX and AVX-512 code. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "roots/instruction_x86_64.h"
#include "support/command.h"

enum { MIN_INSTRUCTION_COUNT = 100000, FWAIT_OPCODE = 0x9b };

/* `line` is "ADDRESS:\tBYTES\tASSEMBLY". Returns false for any other line. */
static bool check_listing_line(char *line) {
  char *cursor;
  uintptr_t address = strtoul(line, &cursor, 16);
  char *assembly = strncmp(cursor, ":\t", 2) == 0 ? strchr(cursor + 2, '\t') : NULL;
  if (!assembly) return false;
  uint8_t code[INSTRUCTION_BUFFER_BYTES] = {0};
  size_t length = 0;
  for (cursor += 2; *cursor != ' ' && cursor < assembly; cursor++)
    code[length++] = (uint8_t)strtoul(cursor, &cursor, 16);
  /* objdump lists fwait and the next instruction as one. */
  if (code[0] == FWAIT_OPCODE) return false;

  struct instruction instruction;
  if (!instruction_decode(code, address, &instruction) ||
      instruction.next_address != address + length)
    cr_assert_fail("wrong length: %s", line);
  const char *comment = strstr(assembly, "(%rip)") ? strchr(assembly, '#') : NULL;
  if (comment && instruction.displacement != strtoul(comment + 1, NULL, 16))
    cr_assert_fail("wrong displacement %#lx: %s", instruction.displacement, line);
  return true;
}

Test(instruction, lengths_and_displacements_match_objdump) {
  Dl_info libc;
  cr_assert(dladdr(stdin, &libc));
  struct outcome listing = RUN(ARGS("objdump", "-d", "--insn-width=15", libc.dli_fname));
  assert_status(listing, 0);
  size_t instruction_count = 0;
  for (char *line; (line = strsep(&listing.out, "\n"));)
    instruction_count += check_listing_line(line);
  cr_assert_geq(instruction_count, MIN_INSTRUCTION_COUNT);
}

Test(instruction, rejects_a_run_of_prefixes) {
  uint8_t code[INSTRUCTION_BUFFER_BYTES];
  memset(code, 0x66, sizeof code);
  cr_assert_not(instruction_decode(code, 0, &(struct instruction){0}));
}
