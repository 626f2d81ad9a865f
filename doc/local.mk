dist_doc_DATA += doc/leak-mode.md
dist_doc_DATA += doc/leaks.md doc/reports.md
dist_doc_DATA += doc/options.md
dist_doc_DATA += doc/pause.md
dist_doc_DATA += doc/running.md
dist_doc_DATA += doc/safety.md
dist_doc_DATA += doc/architecture.md
dist_doc_DATA += doc/heap.md doc/heap-page.png doc/sessiond.c

dist_man_MANS += doc/gleaner.1 doc/gleaner.3

# So that `man gleaner_keep` finds gleaner(3).
api_functions = `sed -n 's/^GLEANER_API .* \(gleaner_[a-z_]*\)(.*/\1/p' $(srcdir)/include/gleaner.h`
install-data-hook:
	for name in $(api_functions); do ln -sf gleaner.3 "$(DESTDIR)$(man3dir)/$$name.3" || exit; done
uninstall-hook:
	for name in $(api_functions); do rm -f "$(DESTDIR)$(man3dir)/$$name.3"; done
dist_doc_DATA += doc/performance.md doc/performance.svg
