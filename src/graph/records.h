/* What a checked process tells the `gleaner` command, and how.
 *
 * A process writes plain records; names, grouping, suppressions and formats are the command's job.
 * Both come from one build on one machine, so numbers are native and any other version is refused.
 *
 * Streams. An image is one program in one process: fork and exec each begin a new one. An image
 * writes one stream: a `stream_header`, then records. A record is a `record_header`, the struct of
 * its type, any tail that the struct describes, and zeros up to a multiple of RECORD_ALIGNMENT.
 * Strings in a tail follow one another, each ended by NUL. Readers skip types they do not know.
 *
 * Under the command, the option `records=DIRECTORY` gives an absolute path. Any user can create
 * files there, but only those who were told the path can find it, so it serves descendants that
 * drop privileges. As it starts, before main or as fork returns, an image creates the file named by
 * its id in hexadecimal, gives it mode 0666 whatever the umask, and writes the header and
 * RECORD_START. It keeps no descriptor: it opens the file with O_APPEND whenever it has more to
 * say, and each write holds whole records, so threads and vfork children need no lock. It does keep
 * the header mapped (MAP_SHARED), to set `undelivered` once the file is out of reach.
 * Such an image prints no report and keeps its exit status.
 *
 * Who was checked. Before each exec and after each posix_spawn, an image writes RECORD_LAUNCH, and
 * puts LD_PRELOAD and GLEANER_OPTIONS back if the new environment lacks them. The command pairs a
 * launch with the next start of that pid; for a launch without one it examines the file to say why
 * (static, setuid, ...). An image that does start but cannot be checked writes RECORD_UNCHECKED.
 * One that neither ends, execs nor sets `undelivered` was killed. Exec itself checks nothing.
 *
 * Without the command, an image with something to report writes the same stream to a memfd and runs
 * `gleaner report-records` with that as standard input (at any offset), the destination of notices
 * as standard error, and neither LD_PRELOAD nor GLEANER_OPTIONS set. Arguments such as
 * --suppressions=FILE may follow. Status 23 means findings and 0 none; after any other, the image
 * prints module+offset itself.
 *
 * Fork. A site belongs to the image that allocated from it, its `owner`. A forked child keeps the
 * ids and owners of the sites it inherits, and gives new ids to what it allocates itself, even from
 * the same stack. It reports all that it has lost, inherited or not. Of each (owner, site) the
 * command counts the most that any one check lost, not the sum. So a leak counts once however many
 * children inherit it or checks see it, and still counts if only a child loses the block. */
#ifndef GLEANER_GRAPH_RECORDS_H
#define GLEANER_GRAPH_RECORDS_H

#include <stdint.h>

#include "graph/object_records.h"

#define RECORDS_MAGIC "GLEANREC" /* without its NUL */
#define RECORDS_SUBCOMMAND "report-records"

enum {
  RECORDS_VERSION = 1,
  RECORD_ALIGNMENT = 8,
  RECORD_BUILD_ID_CAPACITY = 32,
  RECORD_NO_MODULE = 0, /* for code outside any module; the frame's offset is then its address */
};

struct stream_header {
  char magic[8];
  uint32_t version;
  uint32_t undelivered; /* 0, or the error number with which a later open or write failed */
};

enum record_type {
  RECORD_START = 1,
  RECORD_LAUNCH,
  RECORD_LAUNCH_FAILED,
  RECORD_UNCHECKED,
  RECORD_END,
  RECORD_MODULE,
  RECORD_SITE,
  RECORD_LOST,
  RECORD_KEPT,
  RECORD_CHECKED,
  RECORD_AUDIT_FINDING,
  RECORD_AUDIT_TOTALS,
  RECORD_SIGNAL_SENT,
  RECORD_STATUS,
  RECORD_GRAPH, /* These four are in graph/object_records.h. */
  RECORD_NUMBERS,
  RECORD_ROOT,
  RECORD_MAPPING,
  RECORD_RECLAIMED,
  RECORD_RETENTION,
  RECORD_RETAINED_SITE,
};

struct record_header {
  uint32_t type;
  uint32_t size; /* of the whole record, with this header and the padding */
};

/* Bytes are as the program asked for them. */
struct record_amount {
  uint64_t bytes;
  uint64_t blocks;
};

/* Pids are reused, so they are told apart by order in time. */
struct record_moment {
  uint64_t nanoseconds;   /* CLOCK_MONOTONIC */
  uint64_t pid_namespace; /* the inode of /proc/self/ns/pid, or 0 if unknown */
  uint64_t pid;
};

/* ---- The life of an image ---- */

enum record_mode { RECORD_MODE_LEAKS, RECORD_MODE_AUDIT, RECORD_MODE_COLLECT };

/* Always first. Tail: the executable (/proc/self/exe); the name it was run by (AT_EXECFN, which for
 * a script is the script, made absolute under the command); its arguments joined by spaces, which
 * may be cut short or empty. */
struct record_start {
  uint64_t image;       /* random and not 0 */
  uint64_t forked_from; /* the parent's image, or 0 after exec */
  struct record_moment moment;
  uint32_t mode; /* enum record_mode */
  uint32_t unused;
};

/* `moment` has the time before the call, and the pid that runs the new program: the writer's own
 * for exec, the child's for vfork and posix_spawn. Tail: the program's path, made absolute and
 * looked up in PATH as far as the writer can.
 * If exec returns, RECORD_LAUNCH_FAILED follows with the same `moment` and no tail. */
struct record_launch {
  struct record_moment moment;
};

/* Written before kill or killpg sends a signal other than 0. A program killed between its exec and
 * its RECORD_START would otherwise look like one that ran without Gleaner. `target.pid` is 0 for a
 * process group. */
struct record_signal_sent {
  struct record_moment target;
};

/* RECORD_UNCHECKED has only a tail: why this image cannot be checked or its check failed, worded to
 * follow "NAME was not checked: ", such as "it has its own malloc". */

/* The image is about to end. Its last check, or RECORD_UNCHECKED, comes before this. */
struct record_end {
  int32_t status; /* as given to exit */
  int32_t signal; /* the fatal signal, or 0 */
};

/* ---- Stacks. Each module and site comes before its first use; repeats are ignored. ---- */

/* An executable or library, loaded now or earlier. Tail: its absolute path. */
struct record_module {
  uint32_t id; /* unique in the stream, and not RECORD_NO_MODULE */
  uint32_t build_id_size;
  uint64_t load_bias; /* dlpi_addr */
  uint8_t build_id[RECORD_BUILD_ID_CAPACITY];
};

enum record_allocator {
  RECORD_MALLOC,
  RECORD_CALLOC,
  RECORD_REALLOC,
  RECORD_REALLOCARRAY,
  RECORD_MEMALIGN,
  RECORD_POSIX_MEMALIGN,
  RECORD_ALIGNED_ALLOC,
  RECORD_VALLOC,
  RECORD_PVALLOC,
  RECORD_NEW, /* only where Gleaner itself is operator new */
  RECORD_NEW_ARRAY,
};

struct record_frame {
  uint64_t offset; /* the return address less the module's load bias */
  uint32_t module;
  uint32_t unused;
};

/* Tail: `frame_count` frames, perhaps none, from the allocation function's caller outwards.
 * Gleaner's own frames are left out. */
struct record_site {
  uint64_t owner; /* an image; see "Fork" above */
  uint32_t id;
  uint32_t allocator; /* enum record_allocator */
  uint32_t frame_count;
  /* 0, or the site stands for all blocks in the size class of this request. */
  uint32_t typical_size;
};

/* ---- A leak check: any number of RECORD_LOST and RECORD_KEPT, then RECORD_CHECKED, without which
 * they count for nothing. A stream may hold several checks. ---- */

/* Lost blocks form structures. A structure's head is a block that no other lost block points to,
 * or one block of a cycle that nothing outside the cycle points to. Every other lost block is held
 * by exactly one head that reaches it. The writer sums these by (head_site, cycle, role, site), so
 * that a stream grows with the number of stacks, not of blocks. Rows come in any order, and rows
 * with one key add up. Suppressing a head's stack also hides the rows that it holds. */
enum record_role { RECORD_HEAD, RECORD_HELD };

struct record_lost {
  uint32_t head_site;
  uint32_t site;  /* of the blocks counted here; head_site for RECORD_HEAD */
  uint32_t role;  /* enum record_role */
  uint32_t cycle; /* 1 if the head is part of a cycle */
  struct record_amount amount;
};

enum record_kept_kind { RECORD_POSSIBLY_LOST, RECORD_STILL_REACHABLE };

/* Blocks that are not lost, by site. Written only under the option `show=possible`, or
 * `show=reachable` (both kinds), since most runs want just the totals of RECORD_CHECKED. */
struct record_kept {
  uint32_t site;
  uint32_t kind; /* enum record_kept_kind */
  struct record_amount amount;
};

struct record_checked {
  struct record_amount possibly_lost;
  struct record_amount still_reachable;
};

/* ---- An audit. Write as it goes, so that a process that is killed has still been heard. ---- */

/* What became of blocks after they were judged dead. The first four are findings. */
enum record_audit_kind {
  RECORD_AUDIT_FREED,
  RECORD_AUDIT_REALLOCATED,
  RECORD_AUDIT_CHANGED,
  RECORD_AUDIT_READ,          /* the blocks on accessed pages, of which at least one was read */
  RECORD_AUDIT_REACHED_AGAIN, /* only a hint */
  RECORD_AUDIT_UNREACHABLE,   /* each block as it is judged dead, with recursion folded */
  RECORD_AUDIT_UNWATCHED,     /* those of them that could not then be watched for reads */
  RECORD_AUDIT_KINDS,
};

/* Rows add up, within and across streams: a forked child does not repeat its parent's. */
struct record_audit_finding {
  uint32_t site;
  uint32_t kind; /* enum record_audit_kind */
  struct record_amount amount;
};

/* This image's work so far; the last one in a stream counts. An audited image that ends writes at
 * least one, and is what RECORD_CHECKED is to a leak check. */
struct record_audit_totals {
  uint64_t collections;
  struct record_amount allocated;
  struct record_amount judged_dead;
};

/* ---- What only a running process is asked (graph/inquiry.h). ---- */

/* Beside a leak check in collect mode: blocks that were lost and have since been reclaimed. */
struct record_reclaimed {
  uint32_t site;
  uint32_t unused;
  struct record_amount amount;
};

/* As struct gleaner_stats. Tail: why it is not reclaiming, or an empty string. */
struct record_status {
  uint64_t collections;
  uint64_t abandoned_collections;
  struct record_amount reclaimed;
  uint64_t live_bytes;
  uint64_t probation_bytes;
  uint64_t allocated_bytes;
  uint64_t max_pause_ns;
  uint64_t total_pause_ns;
  uint32_t has_stacks;
  uint32_t holds_frees;
};

/* Beside RECORD_STATUS: more fields of struct gleaner_stats. */
struct record_retention {
  uint64_t retained_bytes;
  uint64_t confirmed_sites;
  uint64_t vetoed_sites;
};

/* Follows the RECORD_SITE of an allocation site that is not a confirmed leak. Bytes are those of
 * whole blocks. Tail: why its unreachable blocks are retained. */
struct record_retained_site {
  struct record_amount amount;
};

#endif
