libreporter_a_SOURCES += \
  %D%/advice_text.cc %D%/advice_text.h \
  %D%/call_path.cc %D%/call_path.h \
  %D%/call_tree.cc %D%/call_tree.h \
  %D%/departure_kind.cc %D%/departure_kind.h \
  %D%/failure_key.h \
  %D%/findings.cc %D%/findings.h \
  %D%/first_cause.cc %D%/first_cause.h \
  %D%/job.cc %D%/job.h \
  %D%/job_view.cc %D%/job_view.h \
  %D%/rank_ranges.h \
  %D%/verdict_text.cc %D%/verdict_text.h \
  %D%/hang/call_rows.cc %D%/hang/call_rows.h \
  %D%/hang/communicators.cc %D%/hang/communicators.h \
  %D%/hang/hang.cc %D%/hang/hang.h \
  %D%/hang/hang_text.cc %D%/hang/hang_text.h \
  %D%/hang/job_hang.cc %D%/hang/job_hang.h \
  %D%/hang/matching.cc %D%/hang/matching.h \
  %D%/hang/near_misses.cc %D%/hang/near_misses.h \
  %D%/hang/rank_table.h \
  %D%/hang/wait_graph.cc %D%/hang/wait_graph.h \
  %D%/hang/waits.cc %D%/hang/waits.h
