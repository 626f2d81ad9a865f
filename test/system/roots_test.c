/* Every kind of root keeps its block, while garbage is reclaimed. The default would retain a
 * block whose root was missed, so these run under reclaim=all. */
#include <sys/msg.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/bits.h"
#include "support/command.h"

enum { CANNOT_RUN_HERE = 77 };

/* Where any user can write, and finds the plugin. */
static const char *open_directory(void) {
  const char *plugin = build_path("test/programs/.libs/roots_plugin.so");
  assert_status(RUN(ARGS("install", "-m", "755", plugin, temp_path("plugin.so"))), 0);
  cr_assert(chmod(temp_directory(), 0777) == 0);
  return temp_directory();
}

/* There must be no notice, or else one that gives `reason`. */
static void assert_notice(const char *err, const char *reason) {
  if (!*err) return;
  cr_assert(reason, "%s", err);
  assert_contains(err, "not reclaiming for now");
  assert_contains(err, reason);
  cr_assert(strchr(err, '\n') == strrchr(err, '\n'), "more than one notice: %s", err);
}

/* Under each identity of programs/survivor.h. */
static void check(const char *const *command, const char *reason) {
  const char *identities[] = {"IDENTITY=user", "IDENTITY=dropped", NULL};
  const char *directory = open_directory();
  size_t ran = 0;
  for (size_t i = 0; i < COUNT_OF(identities) && (identities[i] || geteuid() == 0); i++) {
    struct outcome outcome = RUN(command, .env = ARGS("GLEANER_OPTIONS=reclaim=all", identities[i]),
                                 .directory = directory, .timeout_s = 60);
    if (outcome.status == CANNOT_RUN_HERE) continue;
    cr_assert(outcome.status == 0, "status %d with %s: %s", outcome.status,
              identities[i] ? identities[i] : "root", outcome.err);
    assert_notice(outcome.err, reason);
    ran++;
  }
  if (!ran) cr_skip_test("this system lacks the feature");
}

#define MAY_DECLINE(program, scenario, reason)                                                     \
  Test(program, scenario) { check(ARGS(built_program(#program), #scenario, "10000"), reason); }
#define RECLAIMS(program, scenario) MAY_DECLINE(program, scenario, NULL)

RECLAIMS(roots_forms, interior)
RECLAIMS(roots_forms, tagged)
RECLAIMS(roots_forms, one_past_the_end)
RECLAIMS(roots_forms, unaligned)
RECLAIMS(roots_forms, across_pages)
RECLAIMS(roots_forms, thread_local_storage)
RECLAIMS(roots_forms, plugin_storage)
RECLAIMS(roots_forms, thread_keys)
RECLAIMS(roots_forms, result_awaiting_join)
RECLAIMS(roots_forms, exit_handler)
RECLAIMS(roots_forms, coroutines)
RECLAIMS(roots_forms, nearly_full_coroutine)
RECLAIMS(roots_forms, signal_stack)

RECLAIMS(roots_registers_x86_64, general_registers)
RECLAIMS(roots_registers_x86_64, vector_registers)
RECLAIMS(roots_registers_x86_64, callers_register)
RECLAIMS(roots_registers_x86_64, jump_buffer)

RECLAIMS(roots_memory, data_segments)
RECLAIMS(roots_memory, program_break)
RECLAIMS(roots_memory, private_anonymous)
RECLAIMS(roots_memory, private_zero_device)
RECLAIMS(roots_memory, private_file)
RECLAIMS(roots_memory, huge_pages)
RECLAIMS(roots_memory, across_mappings)
RECLAIMS(roots_memory, shared_anonymous)
RECLAIMS(roots_memory, shared_memfd)
RECLAIMS(roots_memory, system_v_segment)
RECLAIMS(roots_memory, posix_segment)
RECLAIMS(roots_memory, secret_memory)
RECLAIMS(roots_memory, shared_file)
RECLAIMS(roots_memory, protected_mappings)
RECLAIMS(roots_memory, protected_blocks)
RECLAIMS(roots_memory, file_mapped_over_a_block)
RECLAIMS(roots_memory, read_only_view_of_memory)
RECLAIMS(roots_memory, protected_and_moved)
RECLAIMS(roots_memory, protection_keys)

RECLAIMS(roots_in_flight, pipes)
RECLAIMS(roots_in_flight, enlarged_pipe)
RECLAIMS(roots_in_flight, fifo)
RECLAIMS(roots_in_flight, stream_pair)
RECLAIMS(roots_in_flight, datagram_pair)
RECLAIMS(roots_in_flight, packet_pair)
RECLAIMS(roots_in_flight, closed_sender)
RECLAIMS(roots_in_flight, loopback_tcp)
MAY_DECLINE(roots_in_flight, unsent_tcp, "not yet sent")

RECLAIMS(roots_hazards, truncated_files)
RECLAIMS(roots_hazards, invisible_guards)
RECLAIMS(roots_hazards, hole_in_a_block)
RECLAIMS(roots_hazards, forgotten_guards)
RECLAIMS(roots_hazards, racing_unmaps)
RECLAIMS(roots_hazards, device_is_not_read)
RECLAIMS(roots_hazards, sparse_memory)
RECLAIMS(roots_hazards, sparse_file)
RECLAIMS(roots_hazards, sparse_block)
MAY_DECLINE(roots_hazards, sparse_file_without_a_name, "holes")
RECLAIMS(roots_hazards, read_only_file)
RECLAIMS(roots_hazards, many_mappings)
RECLAIMS(roots_hazards, many_descriptors)

Test(roots_hazards, force_does_not_reclaim_without_the_mappings) {
  struct outcome outcome = RUN(ARGS(built_program("roots_hazards"), "no_descriptor_left"),
                               .env = ARGS("GLEANER_OPTIONS=reclaim=force"));
  assert_status(outcome, 0);
  assert_contains(outcome.err, "maps cannot be read");
}

RECLAIMS(roots_kernel, epoll_data)
RECLAIMS(roots_kernel, eventfd_count)
RECLAIMS(roots_kernel, timer_value)
MAY_DECLINE(roots_kernel, queued_signals, "pending signal")
MAY_DECLINE(roots_kernel, queued_signals_among_threads, "pending signal")
MAY_DECLINE(roots_kernel, posix_message_queue, "message queue")
MAY_DECLINE(roots_kernel, io_uring, "io_uring")
MAY_DECLINE(roots_kernel, kernel_aio, "AIO")
MAY_DECLINE(roots_kernel, user_faults, "userfaultfd")

static int queue = -1;
static void remove_queue(void) { msgctl(queue, IPC_RMID, NULL); }

Test(roots_kernel, system_v_message_queue, .fini = remove_queue) {
  queue = msgget(IPC_PRIVATE, 0666);
  if (queue < 0) cr_skip_test("this system lacks the feature");
  check(ARGS(built_program("roots_kernel"), "system_v_message_queue", formatted("%d", queue)),
        "message queue");
}

static void check_shifted_bases(const char *compiler) {
  const char *levels[] = {"-O1", "-O2", "-O3"};
  for (size_t i = 0; i < COUNT_OF(levels); i++) {
    assert_status(
        RUN(ARGS(compiler, levels[i], "-D_GNU_SOURCE", "-fno-builtin-malloc", "-I",
                 source_path("src"), "-I", source_path("include"), "-o", temp_path("shifted"),
                 source_path("test/programs/roots_shifted.c"), built_library())),
        0);
    struct outcome outcome = RUN(ARGS(temp_path("shifted"), "all"), .gleaner = "");
    cr_assert(outcome.status == 0 && !*outcome.err, "at %s: %s", levels[i], outcome.err);
  }
}

Test(roots_shifted, by_gcc) { check_shifted_bases("gcc"); }

Test(roots_shifted, by_clang) {
  if (RUN(ARGS("clang", "--version")).status != 0) cr_skip_test("clang is not installed");
  check_shifted_bases("clang");
}

/* As under systemd's SystemCallFilter=@system-service. */
Test(roots, are_found_where_mincore_is_fatal) {
  const char *scenarios[] = {"private_anonymous", "shared_anonymous", "system_v_segment"};
  for (size_t i = 0; i < COUNT_OF(scenarios); i++)
    check(ARGS(built_program("confined"), "kill", formatted("%d", SYS_mincore),
               built_program("roots_memory"), scenarios[i]),
          NULL);
}
