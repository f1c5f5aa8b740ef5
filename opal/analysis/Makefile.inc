libreporter_a_SOURCES += \
  %D%/abort_kind.cc %D%/abort_kind.h \
  %D%/call_path.cc %D%/call_path.h \
  %D%/call_rows.cc %D%/call_rows.h \
  %D%/call_tree.cc %D%/call_tree.h \
  %D%/communicators.cc %D%/communicators.h \
  %D%/failure_key.h \
  %D%/findings.cc %D%/findings.h \
  %D%/first_cause.cc %D%/first_cause.h \
  %D%/hang.cc %D%/hang.h \
  %D%/hang_text.cc %D%/hang_text.h \
  %D%/job.cc %D%/job.h \
  %D%/job_hang.cc %D%/job_hang.h \
  %D%/job_view.cc %D%/job_view.h \
  %D%/matching.cc %D%/matching.h \
  %D%/module_kind.cc %D%/module_kind.h \
  %D%/near_misses.cc %D%/near_misses.h \
  %D%/rank_ranges.h \
  %D%/rank_table.h \
  %D%/verdict_text.cc %D%/verdict_text.h \
  %D%/wait_graph.cc %D%/wait_graph.h \
  %D%/waits.cc %D%/waits.h
