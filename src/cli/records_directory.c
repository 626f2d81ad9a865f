#include "cli/records_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/fail.h"
#include "os/file.h"
#include "report/census.h"
#include "report/error.h"

/* Anyone may pass through the outer directory and create files in the inner one, whose name cannot
 * be guessed. Only the owner may list either. */
enum { OUTER_MODE = 0711, INNER_MODE = 0733, STREAM_MODE = 0666 };

static struct {
  char *outer;
  char *inner;
  char *enclosing; /* of a `gleaner` command further out, or NULL */
  pid_t owner;
} directory;

typedef void file_visitor(int listing, const char *name, void *context);

/* Deletes each file once `visit`, if any, has seen it. */
static bool remove_directory(file_visitor *visit, void *context) {
  DIR *listing = opendir(directory.inner);
  if (listing) {
    for (const struct dirent *entry; (entry = readdir(listing));) {
      if (entry->d_name[0] == '.') continue;
      if (visit) visit(dirfd(listing), entry->d_name, context);
      unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
  }
  rmdir(directory.inner);
  rmdir(directory.outer);
  return listing;
}

static void remove_at_exit(void) {
  if (directory.owner == getpid()) remove_directory(NULL, NULL);
}

const char *records_directory_create(const char *enclosing) {
  directory.enclosing = *enclosing ? g_strdup(enclosing) : NULL;
  char *template = g_build_filename(g_get_tmp_dir(), "gleaner-XXXXXX", NULL);
  directory.outer = g_canonicalize_filename(template, NULL);
  g_free(template);
  uint64_t secret[2];
  if (getentropy(secret, sizeof secret) != 0 || !mkdtemp(directory.outer))
    fail(EXIT_GLEANER_FAILED, "cannot make a directory in %s (set TMPDIR): %m", g_get_tmp_dir());
  directory.inner = g_strdup_printf("%s/%016lx%016lx", directory.outer, secret[0], secret[1]);
  directory.owner = getpid();
  atexit(remove_at_exit);
  if (mkdir(directory.inner, INNER_MODE) != 0 || chmod(directory.inner, INNER_MODE) != 0 ||
      chmod(directory.outer, OUTER_MODE) != 0)
    fail(EXIT_GLEANER_FAILED, "cannot make %s: %m", directory.inner);
  return directory.inner;
}

/* A descendant with fewer privileges than ours may have left a link or a FIFO. */
static GBytes *read_regular_file(int listing, const char *name, GError **error) {
  int descriptor = openat(listing, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  struct stat status;
  GBytes *bytes = NULL;
  if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
    size_t size = (size_t)status.st_size, filled = 0;
    char *data = g_try_malloc(size + 1);
    for (ssize_t got; data && (got = read(descriptor, data + filled, size - filled)) > 0;)
      filled += (size_t)got;
    if (data) bytes = g_bytes_new_take(data, filled);
  }
  if (descriptor >= 0) close(descriptor);
  if (!bytes) (void)FAIL(error, "its records cannot be read");
  return bytes;
}

/* A stream that fails to arrive shows there as a launch that left no word. */
static void pass_outwards(const char *name, GBytes *bytes) {
  g_autofree char *path = g_build_filename(directory.enclosing, name, NULL);
  int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, STREAM_MODE);
  if (descriptor < 0) return;
  fchmod(descriptor, STREAM_MODE);
  if (file_write_all(descriptor, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) < 0)
    unlink(path);
  close(descriptor);
}

struct drain {
  struct report *report;
  GPtrArray *images;
};

static void read_stream(int listing, const char *name, void *context) {
  struct drain *drain = context;
  g_autoptr(GError) error = NULL;
  g_autoptr(GBytes) bytes = read_regular_file(listing, name, &error);
  if (bytes && directory.enclosing) pass_outwards(name, bytes);
  struct image *image = bytes ? image_read(bytes, &error) : NULL;
  if (image) g_ptr_array_add(drain->images, image);
  if (error)
    census_add_unchecked(drain->report, "a process", error->message, UNCHECKED_UNABLE, true);
}

GPtrArray *records_directory_drain(struct report *report) {
  struct drain drain = {report, g_ptr_array_new_with_free_func((GDestroyNotify)image_free)};
  if (!remove_directory(read_stream, &drain))
    census_add_unchecked(report, "the command", "the directory for records in TMPDIR was removed",
                         UNCHECKED_UNABLE, true);
  return drain.images;
}
