#include "catalog.h"

#include <stddef.h>

/* Sizes make a run last about a second. A size in a name is the live data that was asked for. */
static const struct job never_free_jobs[] = {
    {"trees-4M", .words = {"trees", "17", "1", "40"}},
    {"trees-32M", .words = {"trees", "20", "1", "40"}},
    {"trees-2-threads", .words = {"trees", "20", "2", "40"}},
    {"trees-128M", .words = {"trees", "22", "1", "40"}},
    {"trees-2G", .words = {"trees", "26", "1", "400"}, .on_request = true},
    {"hash-8M", .words = {"hash", "50000", "4000000"}},
    {"hash-130M", .words = {"hash", "800000", "2000000"}},
    {"hash-2G", .words = {"hash", "13000000", "26000000"}, .on_request = true},
    {"persistent", .words = {"persistent", "300000", "800000"}},
    {"lists", .words = {"lists", "2000000", "20"}},
    {"buffers", .words = {"buffers", "64", "6000"}},
    {"documents", .words = {"documents", "10000", "150000"}},
    {"graph", .words = {"graph", "400000", "6000000"}},
    {"queue", .words = {"queue", "100000", "10000000"}},
    {0},
};

#define LUA "lua", .words = {"lua5.4", "work.lua", "60"}
#define PYTHON "python", .words = {"python3", "work.py", "20"}
#define JQ "jq", .words = {"jq", "-n", "--argjson", "rows", "50000", "-f", "work.jq"}

static const struct job real_jobs[] = {
    {LUA},
    {PYTHON},
    {"perl", .words = {"perl", "work.pl", "35"}},
    {"sqlite",
     .words = {"sqlite3", "-cmd", ".parameter set @rows 150000", ":memory:", ".read work.sql"}},
    {JQ},
    {"gcc", .words = {"gcc", "-O2", "-S", "-o", "-", "unit.c"}},
    {"redis", .words = {"./server.sh", "300000"}},
    {0},
};

static const struct job micro_jobs[] = {
    {"small-1", .words = {"small", "1", "35000000"}},
    {"small-2", .words = {"small", "2", "60000000"}},
    {"small-16", .words = {"small", "16", "60000000"}},
    {"handoff-2", .words = {"handoff", "1", "8000000"}},
    {"handoff-16", .words = {"handoff", "8", "8000000"}},
    {"calloc", .words = {"calloc", "8000000"}},
    {"aligned", .words = {"aligned", "5000000"}},
    {"large", .words = {"large", "12000"}},
    {"growth-small", .words = {"growth", "4096", "16", "20000"}},
    {"growth-large", .words = {"growth", "16777216", "65536", "6"}},
    {"threads", .words = {"threads", "15000"}},
    {"fork", .words = {"fork", "100000", "700"}},
    {"start", .words = {"start", "800"}},
    {0},
};

static const struct job leak_jobs[] = {{LUA}, {PYTHON}, {JQ}, {0}};

static const struct job stall_jobs[] = {
    {"hash-500M", .words = {"stall", "3000000", "9000000"}},
    {0},
};

#define BOEHM "Boehm", "libgc.so", .suffix = "_boehm"
#define GLIBC "glibc", .allocator = "libc.so"
#define MIMALLOC "mimalloc", "libmimalloc", .preload = "libmimalloc.so"
#define LIBRARY "libgleaner", .preload = BENCH_BUILD_DIR "/.libs/libgleaner.so"
#define PRELOADED "Gleaner", LIBRARY
#define LINKED "Gleaner linked", "libgleaner", .suffix = "_linked"

const struct group groups[] = {
    {"never-free",
     "Programs that never free",
     "never_free",
     {{BOEHM}, {PRELOADED}, {LINKED}},
     never_free_jobs,
     .charted = 1},
    {"real",
     "Real programs that free",
     NULL,
     {{GLIBC}, {MIMALLOC}, {PRELOADED}, {"free=safe", LIBRARY, .options = "free=safe"}},
     real_jobs,
     .charted = 2,
     .charted_peer = 1},
    {"micro",
     "malloc and free alone",
     "micro",
     {{GLIBC}, {MIMALLOC}, {PRELOADED}, {LINKED}},
     micro_jobs,
     .charted = 2,
     .charted_peer = 1},
    {"leaks",
     "Leak checks",
     NULL,
     {{GLIBC},
      {"LeakSanitizer", "liblsan", .preload = "liblsan.so.0", .reports_leaks = true},
      {"gleaner leaks", "libgleaner", .subcommand = "leaks", .reports_leaks = true}},
     leak_jobs,
     .charted = 2,
     .charted_peer = 1},
    {"stall",
     "Longest stall",
     "never_free",
     {{BOEHM}, {PRELOADED}, {"pause=short", LIBRARY, .options = "pause=short"}},
     stall_jobs,
     .charted = 2,
     .measures_stall = true},
    {0},
};
