/* Stacks that unwind tables do not describe: coroutines, generated code and wrong tables. */
#include <criterion/criterion.h>
#include <string.h>

#include "coroutine.h"
#include "sites/sites.h"

static uint32_t site;
static struct site_frame frames[SITE_MAX_FRAMES];

static NOINLINE void probe(void) { site = sites_capture(__builtin_frame_address(0), 0); }

static NOINLINE void caller(void) {
  probe();
  __asm__ volatile("");
}

static size_t depth(void) { return site_frames(site, frames); }

TestSuite(odd_code, .init = sites_start);

Test(odd_code, a_coroutine_with_three_kibibytes_of_stack) {
  for (int i = 0; i < 5; i++) {
    run_on_stack(caller, 3 * KIB);
    cr_assert_eq(depth(), 2);
  }
}

/* Its table claims a frame that reaches into the page above the stack. */
__asm__(".pushsection .text\n"
        ".globl lying_frame\n"
        "lying_frame: .cfi_startproc\n"
        "sub $8, %rsp\n"
        ".cfi_def_cfa_offset 2048\n"
        "call *%rdi\n"
        "add $8, %rsp\n"
        "ret\n"
        ".cfi_endproc\n"
        ".popsection");

static void call_through_lying_frame(void) { lying_frame(caller); }

Test(odd_code, a_wrong_table_ends_the_stack_without_a_fault) {
  for (int i = 0; i < 5; i++) {
    run_on_stack(call_through_lying_frame, PAGE_BYTES);
    cr_assert_eq(depth(), 2);
  }
}

static NOINLINE size_t depth_through(const char *code, size_t size) {
  void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, size);
  cr_assert_eq(mprotect(page, size, PROT_READ | PROT_EXEC), 0);
  for (int i = 0; i < 5; i++) ((void (*)(void (*)(void)))page)(caller);
  return depth();
}

Test(odd_code, generated_code_is_followed_by_its_frame_pointer) {
  caller();
  size_t direct = depth();
  /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
  static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
  cr_assert_eq(depth_through(code, sizeof code), direct + 2);
  cr_assert_eq(frames[1].module, MODULE_NONE);
  cr_assert_neq(frames[2].module, MODULE_NONE);
}

Test(odd_code, generated_code_without_a_frame_pointer_ends_the_stack) {
  /* push %rbp; mov $0x1000, %ebp; call *%rdi; pop %rbp; ret */
  static const char code[] = "\x55\xbd\x00\x10\x00\x00\xff\xd7\x5d\xc3";
  cr_assert_eq(depth_through(code, sizeof code), 2);
}
