src_libreport_la_SOURCES += src/report/amount.c src/report/amount.h
src_libreport_la_SOURCES += src/report/baseline.c src/report/baseline.h
src_libreport_la_SOURCES += src/report/census.c src/report/census.h
src_libreport_la_SOURCES += src/report/colour.h
src_libreport_la_SOURCES += src/report/debug_info.c src/report/debug_info.h
src_libreport_la_SOURCES += src/report/destination.c src/report/destination.h
src_libreport_la_SOURCES += src/report/error.h
src_libreport_la_SOURCES += src/report/fingerprint.c src/report/fingerprint.h
src_libreport_la_SOURCES += src/report/format_folded.c
src_libreport_la_SOURCES += src/report/format_html.c
src_libreport_la_SOURCES += src/report/format_json.c
src_libreport_la_SOURCES += src/report/format_junit.c
src_libreport_la_SOURCES += src/report/format_rules.c
src_libreport_la_SOURCES += src/report/format_sarif.c
src_libreport_la_SOURCES += src/report/format_summary.c
src_libreport_la_SOURCES += src/report/format_text.c
src_libreport_la_SOURCES += src/report/formats.c src/report/formats.h
src_libreport_la_SOURCES += src/report/frame.c src/report/frame.h
src_libreport_la_SOURCES += src/report/gather.c src/report/gather.h
src_libreport_la_SOURCES += src/report/image.c src/report/image.h
src_libreport_la_SOURCES += src/report/json_values.c src/report/json_values.h
src_libreport_la_SOURCES += src/report/module.c src/report/module.h
src_libreport_la_SOURCES += src/report/page.c src/report/page.h
src_libreport_la_SOURCES += src/report/queues.c src/report/queues.h
src_libreport_la_SOURCES += src/report/report.c src/report/report.h
src_libreport_la_SOURCES += src/report/rules.h
src_libreport_la_SOURCES += src/report/rules_match.c
src_libreport_la_SOURCES += src/report/rules_parse.c
src_libreport_la_SOURCES += src/report/source_line.c src/report/source_line.h
src_libreport_la_SOURCES += src/report/spans.c src/report/spans.h
src_libreport_la_SOURCES += src/report/stack_table.c src/report/stack_table.h
src_libreport_la_SOURCES += src/report/stored.c src/report/stored.h
src_libreport_la_SOURCES += src/report/stream.c src/report/stream.h
src_libreport_la_SOURCES += src/report/suppress.c src/report/suppress.h
src_libreport_la_SOURCES += src/report/text_file.c src/report/text_file.h
src_libreport_la_SOURCES += src/report/user_text.c src/report/user_text.h

include src/report/heap/local.mk

page_files = src/report/page/embed.sh src/report/page/body.html src/report/page/style.css \
  src/report/page/model.js src/report/page/flame.js src/report/page/table.js \
  src/report/page/detail.js src/report/page/main.js
EXTRA_DIST += $(page_files)
nodist_src_libreport_la_SOURCES = src/report/page_files.c
CLEANFILES += src/report/page_files.c
src/report/page_files.c: $(page_files)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(srcdir)/src/report/page/embed.sh >$@.tmp && mv $@.tmp $@
