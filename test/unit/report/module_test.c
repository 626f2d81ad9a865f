/* Names for real code, which each test builds in its own way. */
#include "report/module.h"

#include <dlfcn.h>
#include <link.h>

#include "report/user_text.h"
#include "support/command.h"

static const char source[] =
    "static inline __attribute__((always_inline)) int inner(int (*call)(void)) {\n"
    "  return call() + 1;\n"
    "}\n"
    "static __attribute__((noinline)) int outer(int (*call)(void)) {\n"
    "  return inner(call) * 2;\n"
    "}\n"
    "int (*entry)(int (*)(void)) = outer;\n";

static uintptr_t return_address;

static int note_caller(void) {
  return_address = (uintptr_t)__builtin_return_address(0);
  return 0;
}

/* Runs `script`, which makes code.so from code.c, and describes the call in it. */
static const GArray *frames_after(const char *script, const struct record_module *record) {
  write_whole_file(temp_path("code.c"), source);
  assert_status(RUN(ARGS("sh", "-ec", script), .directory = temp_directory()), 0);
  void *library = dlopen(temp_path("code.so"), RTLD_NOW);
  cr_assert_not_null(library);
  struct link_map *map;
  cr_assert_eq(dlinfo(library, RTLD_DI_LINKMAP, &map), 0);
  (*(int (**)(int (*)(void)))dlsym(library, "entry"))(note_caller);
  return module_frames(module_new(temp_path("code.so"), record), return_address - map->l_addr);
}

static void expect(const char *script, const struct record_module *record, const char *expected) {
  const GArray *frames = frames_after(script, record);
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < frames->len; i++) {
    const struct frame *frame = &g_array_index(frames, struct frame, i);
    g_string_append_printf(text, "%s:%u%s", frame->function ? frame->function : "?", frame->line,
                           frame->inlined ? " in " : "");
    if (frame->line) cr_assert_str_eq(frame->file, temp_path("code.c"));
    cr_assert_str_eq(base_name(frame->module), "code.so");
  }
  cr_assert_str_eq(text->str, expected);
}

#define BUILD " -O2 -shared -fPIC code.c -o code.so"
#define WHOLE "inner:2 in outer:5"

Test(module, inlined_calls_are_frames) { expect("cc -g" BUILD, NULL, WHOLE); }
/* In .text, gcc would start the inlined call's ranges with (0, 0), which in DWARF 4 ends them. */
Test(module, dwarf_4) { expect("cc -gdwarf-4 -ffunction-sections" BUILD, NULL, WHOLE); }
Test(module, split_dwarf) { expect("cc -g -gsplit-dwarf" BUILD, NULL, WHOLE); }

Test(module, without_the_table_of_address_ranges) {
  expect("cc -g" BUILD "; objcopy -R .debug_aranges code.so", NULL, WHOLE);
}

Test(module, a_separate_compressed_debug_file) {
  expect("cc -g" BUILD "; objcopy --only-keep-debug --compress-debug-sections code.so code.debug;"
         "objcopy --strip-all --add-gnu-debuglink=code.debug code.so",
         NULL, WHOLE);
}

Test(module, symbols_alone) { expect("cc" BUILD, NULL, "outer:0"); }
Test(module, stripped_code_is_not_named_after_a_neighbour) { expect("cc -s" BUILD, NULL, "?:0"); }

Test(module, demangles) { expect("c++ -g -x c++" BUILD, NULL, "inner:2 in outer(int (*)()):5"); }

static const struct record_module built_as = {.build_id_size = 4, .build_id = {1, 2, 3, 4}};

Test(module, the_same_build_is_believed) {
  expect("cc -g -Wl,--build-id=0x01020304" BUILD, &built_as, WHOLE);
}

Test(module, a_file_rebuilt_since_is_not) {
  expect("cc -g -Wl,--build-id=0x01020305" BUILD, &built_as, "?:0");
}
