/* Has the mark of a program built with AddressSanitizer, which not every compiler can link. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

__attribute__((visibility("default"))) void __asan_init(void);
void __asan_init(void) {}

/* Like the real one, it cannot be started while Gleaner's malloc is in front of it. */
__attribute__((visibility("default"))) size_t strlen(const char *string) {
  if (dlsym(RTLD_DEFAULT, "gleaner_collect")) _exit(1);
  const volatile char *end = string;
  while (*end) end++;
  return (size_t)(end - string);
}

int main(void) { puts(dlsym(RTLD_DEFAULT, "gleaner_collect") ? "with Gleaner" : "alone"); }
