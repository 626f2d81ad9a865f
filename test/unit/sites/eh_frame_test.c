/* Corrupt unwind tables, in a synthetic module between inaccessible pages. */
#include "sites/eh_frame.h"

#include <link.h>
#include <string.h>

#include "coroutine.h"
#include "sites/rule_x86_64.h"
#include "support/seeded.h"

enum { CODE_OFFSET = 0x200, CODE_BYTES = 0x40 };

/* Ends with the module, so that any overrun faults. */
struct __attribute__((packed)) tables {
  uint8_t header_format[4];
  int32_t section;
  uint32_t fde_count;
  int32_t entry_code;
  int32_t entry_fde;
  uint32_t cie_length;
  uint8_t cie[18];
  uint32_t fde_length;
  uint32_t cie_distance;
  int32_t code_start;
  uint32_t code_size;
  uint8_t instructions[18];
};

#define TABLES_OFFSET ((int32_t)(PAGE_BYTES - sizeof(struct tables)))
#define FIELD(name) ((int32_t)offsetof(struct tables, name))

static const struct tables valid_tables = {
    .header_format = {1, 0x1b, 0x03, 0x3b},
    .section = FIELD(cie_length) - FIELD(section),
    .fde_count = 1,
    .entry_code = CODE_OFFSET - TABLES_OFFSET,
    .entry_fde = FIELD(fde_length),
    .cie_length = sizeof valid_tables.cie,
    /* Version 1, "zR"; def_cfa rsp, 8; offset rip, -8. */
    .cie = {0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1},
    .fde_length = (uint32_t)((int32_t)sizeof(struct tables) - FIELD(cie_distance)),
    .cie_distance = (uint32_t)(FIELD(cie_distance) - FIELD(cie_length)),
    .code_start = CODE_OFFSET - TABLES_OFFSET - FIELD(code_start),
    .code_size = CODE_BYTES,
    /* No augmentation data; advance 1; remember_state; def_cfa_offset 16; offset rbp, -16;
     * advance 1; restore_state; def_cfa_expression (breg7 16; lit8; plus; nop). */
    .instructions = {0, 0x41, 0x0a, 0x0e, 16, 0x86, 2, 0x41, 0x0b, 0x0f, 5, 0x77, 16, 0x38, 0x22,
                     0x96},
};

static struct link_map map;
static struct dl_find_object object;
static struct tables *tables;

static void create_module(void) {
  char *base = map_guarded_pages(PAGE_BYTES);
  ElfW(Ehdr) *header = (void *)base;
  *header = (ElfW(Ehdr)){.e_ident = ELFMAG, .e_phoff = sizeof *header, .e_phnum = 1};
  *(ElfW(Phdr) *)(header + 1) =
      (ElfW(Phdr)){.p_type = PT_LOAD, .p_flags = PF_R, .p_memsz = PAGE_BYTES};
  tables = (void *)(base + TABLES_OFFSET);
  *tables = valid_tables;
  map.l_addr = (uintptr_t)base;
  object = (struct dl_find_object){.dlfo_map_start = base,
                                   .dlfo_map_end = base + PAGE_BYTES,
                                   .dlfo_link_map = &map,
                                   .dlfo_eh_frame = tables};
}

/* Returns the caller's stack pointer less the callee's, or 0 if there is no such rule. */
static int32_t compute_frame_size(uintptr_t code_offset) {
  uintptr_t pc = map.l_addr + CODE_OFFSET + code_offset;
  struct fde fde;
  if (!eh_frame_find_fde(pc, &object, &fde)) return 0;
  struct rule rule = rule_learn(pc + 1, &object, &fde);
  return (rule.kind & RULE_KIND_MASK) == RULE_FROM_SP ? rule.offset : 0;
}

TestSuite(eh_frame, .init = create_module);

Test(eh_frame, valid_tables_cover_exactly_their_code) {
  cr_assert_eq(compute_frame_size((uintptr_t)-1), 0);
  cr_assert_eq(compute_frame_size(0), 8);
  cr_assert_eq(compute_frame_size(1), 16);
  cr_assert_eq(compute_frame_size(CODE_BYTES - 1), 24);
  cr_assert_eq(compute_frame_size(CODE_BYTES), 0);
}

Test(eh_frame, a_module_without_tables_has_no_rule) {
  object.dlfo_eh_frame = NULL;
  cr_assert_eq(compute_frame_size(0), 0);
}

Test(eh_frame, corrupt_tables_cause_no_fault, .timeout = 60) {
  enum { ROUND_COUNT = 500000 };
  size_t rejected_count = 0;
  srandom(1);
  for (size_t round = 0; round < ROUND_COUNT; round++) {
    *tables = valid_tables;
    for (size_t count = 1 + random_below(4); count--;)
      ((uint8_t *)tables)[random_below(sizeof *tables)] = (uint8_t)random_magnitude(10);
    rejected_count += !compute_frame_size(CODE_BYTES - 1);
  }
  cr_assert(rejected_count > ROUND_COUNT / 2 && rejected_count < ROUND_COUNT);
}
