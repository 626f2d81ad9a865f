/* Decodes the length and the operands of an x86-64 instruction (Intel's manual, volume 2, chapter 2
 * and appendix A). */
#ifndef GLEANER_ROOTS_INSTRUCTION_X86_64_H
#define GLEANER_ROOTS_INSTRUCTION_X86_64_H

#include "base/bits.h"

/* In the order of their encoding. */
enum general_register {
  RAX,
  RCX,
  RDX,
  RBX,
  RSP,
  RBP,
  RSI,
  RDI,
  R8,
  R9,
  R10,
  R11,
  R12,
  R13,
  R14,
  R15
};

enum {
  NO_REGISTER = 0xff,
  /* instruction_decode reads at most this many bytes, even if they are no valid instruction. */
  INSTRUCTION_BUFFER_BYTES = 32,
  /* Added to the opcode byte. VEX and EVEX encodings use the same maps. */
  OPCODE_MAP_0F = 0x100,
  OPCODE_MAP_0F38 = 0x200,
  OPCODE_MAP_0F3A = 0x300,
};

struct instruction {
  uintptr_t next_address;
  unsigned opcode;
  uint8_t operand_bytes; /* 2, 4 or 8, as the prefixes say. A byte opcode ignores it. */
  bool has_rex;
  bool is_vex;          /* Or EVEX. */
  bool has_segment;     /* The memory operand is relative to fs or gs. */
  bool has_memory;      /* The r/m operand is base + index * scale + displacement. */
  uint8_t reg;          /* The ModRM field, or the register in the low bits of the opcode. */
  uint8_t rm;           /* The register, unless has_memory. */
  uint8_t vex_register; /* The field vvvv. */
  uint8_t base, index;  /* Each may be NO_REGISTER. */
  uint8_t scale;
  uintptr_t displacement; /* A displacement from rip has been made absolute. */
  uintptr_t immediate;    /* Sign-extended. */
};

/* `code` is a copy of the bytes at `address`. Returns false if they are no valid instruction. */
bool instruction_decode(const uint8_t code[INSTRUCTION_BUFFER_BYTES], uintptr_t address,
                        struct instruction *instruction);

#endif
