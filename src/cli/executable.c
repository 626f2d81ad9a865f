#include "cli/executable.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/fail.h"
#include "os/file.h"

/* What execvp searches when PATH is unset. */
#define DEFAULT_PATH "/bin:/usr/bin"

/* The kernel reads this much of a #! line, and gives up on a deeper chain of scripts. */
enum { SCRIPT_HEAD_BYTES = 256, MAX_INTERPRETERS = 6 };

/* The linker's name for the header of this very executable, whose architecture is the library's. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

/* Sets errno if not. */
static bool is_executable_file(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return false;
  errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
  return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0;
}

const char *executable_find(const char *name) {
  if (strchr(name, '/')) return is_executable_file(name) ? name : NULL;
  const char *search = getenv("PATH");
  char *rest = g_strdup(search ? search : DEFAULT_PATH);
  int error = ENOENT;
  for (const char *directory; (directory = strsep(&rest, ":"));) {
    const char *path = g_strdup_printf("%s/%s", *directory ? directory : ".", name);
    if (is_executable_file(path)) return path;
    if (errno == EACCES && access(path, F_OK) == 0) error = EACCES;
  }
  errno = error;
  return NULL;
}

/* The program that runs a script, seen through `#!/usr/bin/env NAME`. NULL if it is no script. */
static const char *interpreter_of(const char *path) {
  char head[SCRIPT_HEAD_BYTES + 1];
  if (file_read(AT_FDCWD, path, head, sizeof head) < 0 || !text_after(head, "#!")) return NULL;
  head[strcspn(head, "\n")] = '\0';
  char *rest = NULL;
  const char *interpreter = strtok_r(head + strlen("#!"), " \t", &rest);
  if (!interpreter || !is_executable_file(interpreter)) return NULL;
  const char *argument = strtok_r(NULL, " \t", &rest);
  const char *named =
      argument && strcmp(basename(interpreter), "env") == 0 ? executable_find(argument) : NULL;
  return g_strdup(named ? named : interpreter);
}

static const char *privilege_obstacle(const char *path) {
  struct stat status;
  if (stat(path, &status) != 0) return NULL;
  if (status.st_mode & S_ISUID) return "is setuid";
  if ((status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP)) return "is setgid";
  return getxattr(path, "security.capability", NULL, 0) > 0 ? "has file capabilities" : NULL;
}

static bool is_glibc_loader(const char *path) { return strcmp(basename(path), LD_SO) == 0; }

static const char *elf_obstacle(Elf *elf, const char *path) {
  GElf_Ehdr header;
  size_t count = 0;
  if (!gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &count) != 0 || !count) return NULL;
  if (header.e_machine != own_header.e_machine ||
      header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS])
    return "is built for another architecture";
  for (size_t i = 0; i < count; i++) {
    GElf_Phdr segment;
    if (!gelf_getphdr(elf, (int)i, &segment) || segment.p_type != PT_INTERP) continue;
    const Elf_Data *name =
        elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE);
    if (!name) return NULL;
    const char *loader = g_strdup_printf("%.*s", (int)name->d_size, (const char *)name->d_buf);
    return is_glibc_loader(loader) ? NULL
                                   : g_strdup_printf("is loaded by %s, not by glibc", loader);
  }
  return is_glibc_loader(path) ? NULL : "is statically linked";
}

/* These bring their own malloc, and AddressSanitizer refuses to start behind another library. */
static bool has_sanitizer(Elf *elf) {
  static const char *const entries[] = {"__asan_init", "__hwasan_init", "__lsan_init",
                                        "__msan_init", "__tsan_init"};
  for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM) continue;
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
      const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
      /* A weak reference only asks whether one is there. */
      if (!name || (GELF_ST_BIND(symbol.st_info) == STB_WEAK && symbol.st_shndx == SHN_UNDEF))
        continue;
      for (size_t j = 0; j < COUNT_OF(entries); j++)
        if (strcmp(name, entries[j]) == 0) return true;
    }
  }
  return false;
}

static const char *format_obstacle(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return NULL;
  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
  const char *obstacle = elf_obstacle(elf, path);
  if (!obstacle && has_sanitizer(elf)) obstacle = "is built with a sanitizer";
  elf_end(elf);
  close(descriptor);
  return obstacle;
}

const char *executable_obstacle(const char *path) {
  const char *program = path;
  for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
    const char *interpreter = interpreter_of(program);
    if (!interpreter) break;
    program = interpreter;
  }
  const char *subject =
      program == path ? path : g_strdup_printf("%s, the interpreter of %s,", program, path);
  const char *obstacle = privilege_obstacle(program);
  if (obstacle)
    return g_strdup_printf("%s %s, so the loader ignores LD_PRELOAD", subject, obstacle);
  obstacle = format_obstacle(program);
  return obstacle ? g_strdup_printf("%s %s", subject, obstacle) : NULL;
}
