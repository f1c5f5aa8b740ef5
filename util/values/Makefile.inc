libreporter_a_SOURCES += \
  %D%/call_sites.cc %D%/call_sites.h \
  %D%/culprit.cc %D%/culprit.h \
  %D%/definition.cc %D%/definition.h \
  %D%/describe.cc %D%/describe.h \
  %D%/entries.cc %D%/entries.h \
  %D%/frame.cc %D%/frame.h \
  %D%/frame_state.cc %D%/frame_state.h \
  %D%/object.h \
  %D%/origin.cc %D%/origin.h \
  %D%/scalar_text.cc %D%/scalar_text.h \
  %D%/variable.h
