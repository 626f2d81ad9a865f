#include "os/libc_symbols.h"

#include <link.h>
#include <sys/mman.h>

#include "os/seccomp.h"
#include "os/symbols.h"

/* Every version of the name. */
static void redirect(const struct link_map *libc, struct redirection redirection) {
  for (ElfW(Sym) *symbol = NULL; (symbol = symbols_next_named(libc, redirection.name, symbol));)
    symbol->st_value = (uintptr_t)redirection.function - libc->l_addr;
}

bool libc_symbols_redirect(const struct redirection *redirections, size_t count) {
  const struct link_map *libc = libc_module();
  const ElfW(Ehdr) *header = (const void *)libc_range().start;
  if (!header) return false;
  const ElfW(Phdr) *first = (const ElfW(Phdr) *)((const char *)header + header->e_phoff);
  while (first->p_type != PT_LOAD) first++;
  if (!symbols_table(libc, DT_GNU_HASH) ||
      (uintptr_t)symbols_table(libc, DT_SYMTAB) - (uintptr_t)header >= first->p_memsz)
    return false;

  int protection = PROT_READ | (first->p_flags & PF_X ? PROT_EXEC : 0);
  if (SYSCALL_IF_SAFE(mprotect, header, first->p_memsz, protection | PROT_WRITE) != 0) return false;
  for (size_t i = 0; i < count; i++) redirect(libc, redirections[i]);
  SYSCALL(mprotect, header, first->p_memsz, protection);
  return true;
}
