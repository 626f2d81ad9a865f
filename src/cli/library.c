#include "cli/library.h"

#include <errno.h>
#include <glib.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/fail.h"

#define SONAME "libgleaner.so.0"

/* The loader splits LD_PRELOAD at the first two, expands the third, and knows no way to quote. */
#define LOADER_SPECIALS " :$"

const char *relative_directory(const char *from, const char *to) {
  const char *way = "";
  for (;;) {
    from += strspn(from, "/");
    to += strspn(to, "/");
    if (!*from) return g_strdup_printf("%s%s", way, to);
    size_t length = strcspn(from, "/");
    if (!*way && length == strcspn(to, "/") && strncmp(from, to, length) == 0)
      to += length;
    else
      way = g_strdup_printf("../%s", way);
    from += length;
  }
}

static const char *find_library(void) {
  char executable[PATH_MAX];
  if (!realpath("/proc/self/exe", executable))
    fail(EXIT_GLEANER_FAILED, "cannot read /proc/self/exe: %m");
  const char *home = dirname(executable);
  const char *installed =
      g_strdup_printf("%s/%s/" SONAME, home, relative_directory(GLEANER_BINDIR, GLEANER_LIBDIR));
  /* The last serves a bindir that is a symbolic link, such as /bin. */
  const char *places[] = {g_strdup_printf("%s/.libs/" SONAME, home), installed,
                          GLEANER_LIBDIR "/" SONAME};
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    const char *path = realpath(places[i], NULL);
    if (path && access(path, R_OK) == 0) return path;
  }
  fail(EXIT_GLEANER_FAILED, "cannot find the library at %s", installed);
}

/* Whoever can write there chooses the code that the command runs. */
static bool make_own_directory(const char *path) {
  struct stat status;
  return (mkdir(path, S_IRWXU | S_IXGRP | S_IXOTH) == 0 || errno == EEXIST) &&
         lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The link stays, since descendants of the command need it for as long as they live. It is named
 * after the library's inode, so that runs share it, and replaced atomically. */
static const char *link_within(const char *parent, const char *library) {
  if (!parent || *parent != '/' || strpbrk(parent, LOADER_SPECIALS)) return NULL;
  const char *directory = g_strdup_printf("%s/gleaner-%u", parent, geteuid());
  struct stat status;
  if (!make_own_directory(directory) || stat(library, &status) != 0) return NULL;
  const char *link = g_strdup_printf("%s/%lx-%lx-" SONAME, directory, status.st_dev, status.st_ino);
  const char *draft = g_strdup_printf("%s.%d", link, getpid());
  return symlink(library, draft) == 0 && rename(draft, link) == 0 ? link : NULL;
}

const char *library_preload_path(void) {
  const char *library = find_library();
  if (!strpbrk(library, LOADER_SPECIALS)) return library;
  const char *home = getenv("HOME");
  const char *parents[] = {getenv("XDG_RUNTIME_DIR"),
                           home ? g_strdup_printf("%s/.cache", home) : NULL, "/tmp"};
  for (size_t i = 0; i < COUNT_OF(parents); i++) {
    const char *link = link_within(parents[i], library);
    if (link) return link;
  }
  fail(EXIT_GLEANER_FAILED,
       "LD_PRELOAD cannot hold the path '%s', and there is no private place for a link to it; "
       "set XDG_RUNTIME_DIR",
       library);
}
