libreporter_a_SOURCES += \
  %D%/calls.cc %D%/calls.h \
  %D%/frame_states.cc %D%/frame_states.h \
  %D%/handled_fault.cc %D%/handled_fault.h \
  %D%/inspection.cc %D%/inspection.h \
  %D%/languages.cc %D%/languages.h \
  %D%/make_record.cc %D%/make_record.h \
  %D%/outside.cc %D%/outside.h \
  %D%/probes.cc %D%/probes.h \
  %D%/source_text.cc %D%/source_text.h \
  %D%/sources.cc %D%/sources.h \
  %D%/stack_frames.cc %D%/stack_frames.h \
  %D%/stacks.cc %D%/stacks.h \
  %D%/survivors.cc %D%/survivors.h \
  %D%/target.cc %D%/target.h
