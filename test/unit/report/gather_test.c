#include "report/gather.h"

#include "support/command.h"
#include "unit/report/synthetic.h"

#define GATHER(kind, ...) gather(report_new(kind), (GString *[]){__VA_ARGS__, NULL})

static struct report *gather(struct report *report, GString **streams) {
  GPtrArray *images = g_ptr_array_new();
  for (; *streams; streams++) g_ptr_array_add(images, image_of(*streams));
  gather_findings(report, images);
  return report;
}

static uint64_t lost_bytes(const struct report *report) {
  return tally_failures(report->findings).total.bytes;
}

/* An image that has lost `blocks` of ten bytes from a site of `owner`. */
static GString *loser(uint64_t image, uint64_t owner, uint64_t blocks) {
  GString *stream = stream_begin(image, image, 0, "/bin/app");
  put_site(stream, owner, 1, 0x10);
  put_head(stream, 1, 10 * blocks, blocks);
  put_end(stream);
  return stream;
}

Test(gather, one_stack_in_two_processes_is_one_finding) {
  struct report *report = GATHER(REPORT_LEAKS, loser(1, 1, 2), loser(2, 2, 3));
  cr_assert_eq(report->findings->len, 1);
  const struct finding *finding = report->findings->pdata[0];
  cr_assert_eq(finding->direct.bytes, 50);
  cr_assert_eq(finding->processes, 2);
  cr_assert_eq(finding->programs->len, 1);
}

Test(gather, an_inherited_leak_counts_once) {
  cr_assert_eq(lost_bytes(GATHER(REPORT_LEAKS, loser(1, 1, 2), loser(2, 1, 2), loser(3, 1, 1))),
               20);
}

Test(gather, an_inherited_block_that_only_the_child_loses_counts) {
  cr_assert_eq(lost_bytes(GATHER(REPORT_LEAKS, loser(1, 1, 2), loser(2, 1, 3))), 30);
}

Test(gather, a_leak_seen_by_two_checks_counts_once_and_an_unfinished_check_not_at_all) {
  GString *stream = stream_begin(1, 1, 0, "/bin/app");
  put_site(stream, 1, 1, 0x10);
  put_head(stream, 1, 10, 1);
  put_check(stream);
  put_head(stream, 1, 10, 1);
  put_head(stream, 1, 20, 1);
  put_check(stream);
  put_head(stream, 1, 1000, 9);
  cr_assert_eq(lost_bytes(GATHER(REPORT_LEAKS, stream)), 30);
}

Test(gather, a_structure_is_one_finding_and_the_largest_comes_first) {
  GString *stream = stream_begin(1, 1, 0, "/bin/app");
  for (uint32_t id = 1; id <= 3; id++) put_site(stream, 1, id, id);
  put_head(stream, 1, 50, 1);
  PUT(stream, RECORD_LOST, NULL, record_lost, 2, 1, RECORD_HELD, 1, {7, 1});
  PUT(stream, RECORD_LOST, NULL, record_lost, 2, 3, RECORD_HELD, 1, {40, 4});
  PUT(stream, RECORD_LOST, NULL, record_lost, 2, 2, RECORD_HEAD, 1, {8, 1});
  put_end(stream);
  struct report *report = GATHER(REPORT_LEAKS, stream);
  cr_assert_eq(report->findings->len, 2);
  const struct finding *first = report->findings->pdata[0];
  cr_assert_eq(finding_total(first).bytes, 55);
  cr_assert_eq(first->cycles, 1);
  cr_assert_eq(g_array_index(first->held, struct holding, 0).stack->frames[0]->offset, 3);
  cr_assert_eq(lost_bytes(report), 105);
}

Test(gather, kept_blocks_come_from_the_last_check_and_only_on_request) {
  GString *stream = stream_begin(1, 1, 0, "/bin/app");
  put_site(stream, 1, 1, 0x10);
  PUT(stream, RECORD_KEPT, NULL, record_kept, 1, RECORD_STILL_REACHABLE, {900, 9});
  put_check(stream);
  PUT(stream, RECORD_KEPT, NULL, record_kept, 1, RECORD_STILL_REACHABLE, {100, 1});
  put_end(stream);
  cr_assert_eq(GATHER(REPORT_LEAKS, stream)->findings->len, 0);
  struct report *report = report_new(REPORT_LEAKS);
  report->lists_kind[FINDING_STILL_REACHABLE] = true;
  gather(report, (GString *[]){stream, NULL});
  cr_assert_eq(finding_total(report->findings->pdata[0]).bytes, 100);
  cr_assert_eq(lost_bytes(report), 0);
}

Test(gather, audit_rows_add_up_and_hints_fail_nothing) {
  GString *stream = stream_begin(1, 1, 0, "/bin/app");
  put_site(stream, 1, 1, 0x10);
  PUT(stream, RECORD_AUDIT_FINDING, NULL, record_audit_finding, 1, RECORD_AUDIT_FREED, {8, 1});
  PUT(stream, RECORD_AUDIT_TOTALS, NULL, record_audit_totals, .collections = 1);
  PUT(stream, RECORD_AUDIT_FINDING, NULL, record_audit_finding, 1, RECORD_AUDIT_FREED, {8, 1});
  PUT(stream, RECORD_AUDIT_FINDING, NULL, record_audit_finding, 1, RECORD_AUDIT_REACHED_AGAIN,
      {99, 1});
  PUT(stream, RECORD_AUDIT_TOTALS, NULL, record_audit_totals, .collections = 5);
  struct report *report = GATHER(REPORT_AUDIT, stream);
  cr_assert_eq(report->findings->len, 2);
  cr_assert_eq(lost_bytes(report), 16);
  cr_assert_eq(report->audit.collections, 5);
}

Test(gather, unreachable_rows_form_a_separate_list) {
  GString *stream = stream_begin(1, 1, 0, "/bin/app");
  put_site(stream, 1, 1, 0x10);
  put_site(stream, 1, 2, 0x20);
  const struct record_audit_finding rows[] = {{1, RECORD_AUDIT_UNREACHABLE, {8, 1}},
                                              {2, RECORD_AUDIT_UNREACHABLE, {30, 3}},
                                              {2, RECORD_AUDIT_UNWATCHED, {10, 1}},
                                              {1, RECORD_AUDIT_READ, {8, 1}},
                                              {2, RECORD_AUDIT_UNREACHABLE, {10, 1}}};
  for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
    put_record(stream, RECORD_AUDIT_FINDING, &rows[i], sizeof *rows, NULL);
  struct report *report = GATHER(REPORT_AUDIT, stream);
  cr_assert_eq(report->findings->len, 1);
  cr_assert_eq(lost_bytes(report), 8);
  cr_assert_eq(report->unreachable->len, 2);
  const struct finding *largest = report->unreachable->pdata[0];
  cr_assert_eq(largest->direct.bytes, 40);
  cr_assert_eq(largest->unwatched.bytes, 10);
  cr_assert_eq(report->unwatched.blocks, 1);
}

Test(image, a_stream_cut_anywhere_is_a_killed_process_and_not_damage) {
  GString *stream = loser(1, 1, 1);
  for (size_t size = 0; size < stream->len; size++) {
    GError *error = NULL;
    struct image *image = image_read(g_bytes_new(stream->str, size), &error);
    cr_assert_null(error);
    cr_assert(!image || (!image->ended && !image->trouble));
  }
}

Test(image, a_row_for_an_unknown_site_is_damage) {
  GString *stream = stream_begin(1, 1, 0, "/bin/app");
  put_head(stream, 5, 10, 1);
  put_end(stream);
  assert_contains(image_of(stream)->trouble, "damaged");
  cr_assert_eq(lost_bytes(GATHER(REPORT_LEAKS, stream)), 0);
}

Test(image, unknown_records_are_skipped_and_other_versions_refused) {
  GString *stream = stream_begin(1, 1, 0, "/bin/app");
  put_record(stream, 1000, "", 0, "from the future");
  put_end(stream);
  cr_assert(image_of(stream)->ended && !image_of(stream)->trouble);
  ((struct stream_header *)stream->str)->version++;
  GError *error = NULL;
  cr_assert_null(image_read(g_bytes_new(stream->str, stream->len), &error));
  assert_contains(error->message, "another version");
}
