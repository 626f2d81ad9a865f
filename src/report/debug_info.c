#include "report/debug_info.h"

#include <dwarf.h>

#include "report/spans.h"
#include "report/user_text.h"

struct unit {
  Dwarf_Die lines;   /* the unit that has the line table */
  Dwarf_Die entries; /* the same, or its other half under -gsplit-dwarf */
  GArray *functions; /* of struct code; NULL until needed */
};

struct code {
  struct address_span span;
  Dwarf_Die die;
  struct unit *unit;
};

struct debug_info {
  GPtrArray *units;
  GArray *unit_code; /* of struct code */
};

static void add_ranges(GArray *table, Dwarf_Die *die, struct unit *unit) {
  struct code code = {.die = *die, .unit = unit};
  Dwarf_Addr base;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &code.span.start, &code.span.end)) > 0;)
    /* The linker leaves what it discarded at address 0. */
    if (code.span.start && code.span.start < code.span.end) g_array_append_val(table, code);
}

static void free_unit(void *data) {
  struct unit *unit = data;
  if (unit->functions) g_array_unref(unit->functions);
  g_free(unit);
}

struct debug_info *debug_info_new(Dwarf *dwarf) {
  struct debug_info *info = g_new(struct debug_info, 1);
  info->units = g_ptr_array_new_with_free_func(free_unit);
  info->unit_code = g_array_new(FALSE, FALSE, sizeof(struct code));
  Dwarf_CU *cu = NULL;
  Dwarf_Die die, split;
  uint8_t type;
  while (dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, &split) == 0) {
    if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
    struct unit *unit = g_new(struct unit, 1);
    *unit = (struct unit){die, type == DW_UT_skeleton && split.addr ? split : die, NULL};
    g_ptr_array_add(info->units, unit);
    add_ranges(info->unit_code, &die, unit);
  }
  spans_sort(info->unit_code);
  return info;
}

void debug_info_free(struct debug_info *info) {
  g_ptr_array_unref(info->units);
  g_array_unref(info->unit_code);
  g_free(info);
}

static int add_function(Dwarf_Die *die, void *context) {
  struct unit *unit = context;
  add_ranges(unit->functions, die, unit);
  return DWARF_CB_OK;
}

static struct code *function_at(struct unit *unit, Dwarf_Addr address) {
  if (!unit->functions) {
    unit->functions = g_array_new(FALSE, FALSE, sizeof(struct code));
    dwarf_getfuncs(&unit->entries, add_function, unit, 0);
    spans_sort(unit->functions);
  }
  return spans_find(unit->functions, address);
}

/* Moves `scope` to its child that holds the address, if there is one. */
static bool descend(Dwarf_Die *scope, Dwarf_Addr address) {
  Dwarf_Die child;
  for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
    if (dwarf_haspc(&child, address) == 1) {
      *scope = child;
      return true;
    }
  }
  return false;
}

static const char *string_of(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number;
  return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static const char *source_path(struct unit *unit, const char *name) {
  if (!name) return NULL;
  const char *directory = string_of(&unit->lines, DW_AT_comp_dir);
  /* -ffile-prefix-map leaves relative directories, whose base only the builder knew. */
  if (!g_path_is_absolute(name) && !(directory && g_path_is_absolute(directory)))
    return printable(name);
  g_autofree char *path = g_canonicalize_filename(name, g_path_is_absolute(name) ? "/" : directory);
  return printable(path);
}

static void name_after(struct frame *frame, Dwarf_Die *function) {
  const char *linkage_name = string_of(function, DW_AT_linkage_name);
  frame->debug_name = printable(string_of(function, DW_AT_name));
  frame->symbol = linkage_name ? printable(linkage_name) : frame->debug_name;
}

static void place_at_call(struct frame *caller, struct unit *unit, Dwarf_Die *inlined) {
  Dwarf_Files *files;
  if (dwarf_getsrcfiles(&unit->entries, &files, NULL) != 0) return;
  caller->file =
      source_path(unit, dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), NULL, NULL));
  caller->line = (unsigned)number_of(inlined, DW_AT_call_line);
}

static void place_at_address(struct frame *frame, struct unit *unit, Dwarf_Addr address) {
  Dwarf_Line *line = dwarf_getsrc_die(&unit->lines, address);
  int number;
  if (!line || dwarf_lineno(line, &number) != 0) return;
  frame->file = source_path(unit, dwarf_linesrc(line, NULL, NULL));
  frame->line = (unsigned)number;
}

void debug_info_describe(struct debug_info *info, Dwarf_Addr address, GArray *frames) {
  const struct code *unit_code = spans_find(info->unit_code, address);
  if (!unit_code) return;
  struct unit *unit = unit_code->unit;
  struct frame frame = {0};
  const struct code *function = function_at(unit, address);
  if (function) {
    Dwarf_Die scope = function->die;
    name_after(&frame, &scope);
    while (descend(&scope, address)) {
      if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
      place_at_call(&frame, unit, &scope);
      g_array_prepend_val(frames, frame);
      frame = (struct frame){.inlined = true};
      name_after(&frame, &scope);
    }
  }
  place_at_address(&frame, unit, address);
  g_array_prepend_val(frames, frame);
}
