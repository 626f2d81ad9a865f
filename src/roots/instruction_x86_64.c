#include "roots/instruction_x86_64.h"

#include <string.h>

enum { MAX_INSTRUCTION_BYTES = 15, REX_W = 8, REX_R = 4, REX_X = 2, REX_B = 1 };

/* What follows each opcode of the one-byte map and of the map 0F:
 *   .  nothing             m  ModRM                  x  the opcode is invalid
 *   b  1 byte              B  ModRM and 1 byte       p  it is a prefix
 *   z  2 or 4 bytes        Z  ModRM and 2 or 4       r  it is a REX prefix
 *   v  2, 4 or 8 bytes     g  as B for test, else m  G  as Z for test, else m
 *   2, 3, 4, 8  so many bytes */
/* clang-format off */
static const char operand_formats[2 * 256 + 1] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "rrrrrrrrrrrrrrrr" "................" "xxxmppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "8888....bz......" "bbbbbbbbvvvvvvvv"
    "BB2.xxBZ3.2..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbb44xb...." "p.pp..gG......mm"

    "mmmmx.....x.xm.x" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "4444444444444444" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

struct decoder {
  const uint8_t *cursor;
  unsigned rex;                /* The bits W, R, X and B, from any kind of prefix. */
  unsigned displacement_scale; /* Of a one-byte displacement. */
  bool is_rip_relative;
};

static uintptr_t read_signed(struct decoder *decoder, size_t byte_count) {
  if (byte_count == 0) return 0;
  uint64_t bits = 0;
  memcpy(&bits, decoder->cursor, byte_count);
  decoder->cursor += byte_count;
  size_t unused_bits = 64 - 8 * byte_count;
  return (uintptr_t)((int64_t)(bits << unused_bits) >> unused_bits);
}

static uint8_t extend_register(const struct decoder *decoder, unsigned field, unsigned rex_bit) {
  return (uint8_t)((field & 7) | (decoder->rex & rex_bit ? 8 : 0));
}

static void read_prefixes(struct decoder *decoder, struct instruction *instruction) {
  for (size_t count = 0; count < MAX_INSTRUCTION_BYTES; count++, decoder->cursor++) {
    uint8_t byte = *decoder->cursor;
    if (operand_formats[byte] != 'p' && operand_formats[byte] != 'r') return;
    instruction->has_rex = operand_formats[byte] == 'r';
    decoder->rex = instruction->has_rex ? byte : 0;
    if (byte == 0x66) instruction->operand_bytes = 2;
    if (byte == 0x64 || byte == 0x65) instruction->has_segment = true;
  }
}

/* Returns the opcode map. The prefix stores R, X, B and vvvv inverted. */
static unsigned read_vex_prefix(struct decoder *decoder, struct instruction *instruction) {
  uint8_t kind = *decoder->cursor++;
  unsigned first = *decoder->cursor++;
  instruction->is_vex = true;
  if (kind == 0xc5) {
    decoder->rex = ~first >> 5 & REX_R;
    instruction->vex_register = ~first >> 3 & 15;
    return OPCODE_MAP_0F;
  }
  unsigned second = *decoder->cursor++;
  decoder->rex = (~first >> 5 & (REX_R | REX_X | REX_B)) | (second & 0x80 ? REX_W : 0);
  instruction->vex_register = ~second >> 3 & 15;
  /* EVEX scales by the size of the memory operand, which in a vectorised loop is a full vector. */
  if (kind == 0x62) decoder->displacement_scale = 16U << (*decoder->cursor++ >> 5 & 3);
  return (first & 7) * OPCODE_MAP_0F;
}

static unsigned read_opcode(struct decoder *decoder, struct instruction *instruction) {
  const uint8_t *bytes = decoder->cursor;
  unsigned map = 0;
  if (bytes[0] == 0xc4 || bytes[0] == 0xc5 || bytes[0] == 0x62) {
    map = read_vex_prefix(decoder, instruction);
  } else if (bytes[0] == 0x0f) {
    map = bytes[1] == 0x38 ? OPCODE_MAP_0F38 : bytes[1] == 0x3a ? OPCODE_MAP_0F3A : OPCODE_MAP_0F;
    decoder->cursor += map == OPCODE_MAP_0F ? 1 : 2;
  }
  return map + *decoder->cursor++;
}

static void read_modrm(struct decoder *decoder, struct instruction *instruction) {
  unsigned modrm = *decoder->cursor++;
  unsigned mode = modrm >> 6;
  instruction->reg = extend_register(decoder, modrm >> 3, REX_R);
  instruction->rm = extend_register(decoder, modrm, REX_B);
  instruction->has_memory = mode != 3;
  if (!instruction->has_memory) return;

  bool has_sib = (modrm & 7) == RSP;
  instruction->base = instruction->rm;
  if (has_sib) {
    unsigned sib = *decoder->cursor++;
    uint8_t index = extend_register(decoder, sib >> 3, REX_X);
    instruction->index = index == RSP ? NO_REGISTER : index;
    instruction->scale = (uint8_t)(1 << (sib >> 6));
    instruction->base = extend_register(decoder, sib, REX_B);
  }
  bool has_no_base = mode == 0 && (instruction->base & 7) == RBP;
  if (has_no_base) instruction->base = NO_REGISTER;
  decoder->is_rip_relative = has_no_base && !has_sib;
  if (mode == 1) instruction->displacement = read_signed(decoder, 1) * decoder->displacement_scale;
  if (mode == 2 || has_no_base) instruction->displacement = read_signed(decoder, 4);
}

static size_t get_immediate_bytes(char format, const struct instruction *instruction) {
  if (format == 'g' || format == 'G') {
    if ((instruction->reg & 7) > 1) return 0;
    format = format == 'g' ? 'b' : 'z';
  }
  if (format == 'b' || format == 'B') return 1;
  if (format == 'z' || format == 'Z') return min_size(instruction->operand_bytes, 4);
  if (format == 'v') return instruction->operand_bytes;
  return format >= '2' && format <= '8' ? (size_t)(format - '0') : 0;
}

static char get_operand_format(unsigned opcode) {
  if (opcode < OPCODE_MAP_0F38) return operand_formats[opcode];
  return (opcode & ~0xffU) == OPCODE_MAP_0F3A ? 'B' : 'm';
}

bool instruction_decode(const uint8_t code[INSTRUCTION_BUFFER_BYTES], uintptr_t address,
                        struct instruction *instruction) {
  struct decoder decoder = {.cursor = code, .displacement_scale = 1};
  *instruction =
      (struct instruction){.operand_bytes = 4, .base = NO_REGISTER, .index = NO_REGISTER};
  read_prefixes(&decoder, instruction);
  if (decoder.cursor - code >= MAX_INSTRUCTION_BYTES) return false;
  instruction->opcode = read_opcode(&decoder, instruction);
  if (decoder.rex & REX_W) instruction->operand_bytes = 8;

  char format = get_operand_format(instruction->opcode);
  if (format == 'x' || format == 'p' || format == 'r') return false;
  instruction->reg = extend_register(&decoder, instruction->opcode, REX_B);
  if (format == 'm' || format == 'B' || format == 'Z' || format == 'g' || format == 'G')
    read_modrm(&decoder, instruction);
  instruction->immediate = read_signed(&decoder, get_immediate_bytes(format, instruction));

  size_t length = (size_t)(decoder.cursor - code);
  instruction->next_address = address + length;
  if (decoder.is_rip_relative) instruction->displacement += instruction->next_address;
  return length <= MAX_INSTRUCTION_BYTES;
}
