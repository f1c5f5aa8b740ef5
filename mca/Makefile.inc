pkginclude_HEADERS = %D%/include/rankstack/component.h

libsafe_a_SOURCES += \
  %D%/backtrace/backtrace.h %D%/backtrace/safe/stack_trace.cc %D%/backtrace/safe/stack_trace.h \
  %D%/record/event.h %D%/record/fate.h %D%/record/posting.h %D%/record/signal.h %D%/sink/sink.h

libbase_a_SOURCES += \
  %D%/base/complain.h %D%/base/declarations.h %D%/base/loader.cc %D%/base/loader.h \
  %D%/base/parameter_file.cc %D%/base/parameter_file.h %D%/base/parameters.cc %D%/base/parameters.h \
  %D%/base/registry.cc %D%/base/registry.h %D%/base/selection.cc %D%/base/selection.h %D%/base/settings.cc \
  %D%/base/settings.h %D%/base/signal_list.cc %D%/base/signal_list.h %D%/base/sources.cc \
  %D%/base/sources.h %D%/probe/preparation.h

libreporter_a_SOURCES += \
  %D%/backtrace/return_address.h %D%/host/all_components.cc %D%/host/all_components.h %D%/host/host.h \
  %D%/host/subject.h %D%/host/symbolizer_options.h %D%/language/language.h %D%/probe/devices.cc \
  %D%/probe/devices.h %D%/probe/probe.h %D%/record/findings.h %D%/record/json.cc \
  %D%/record/json.h %D%/record/json_members.h %D%/record/mpi.h %D%/record/mpi_json.cc %D%/record/mpi_json.h \
  %D%/record/privacy.h %D%/record/read_json.cc %D%/record/read_json.h %D%/record/record.h %D%/record/values.h

include mca/components.am
