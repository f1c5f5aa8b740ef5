libsafe_a_SOURCES += \
  %D%/safe/answers.cc %D%/safe/answers.h \
  %D%/safe/arrival.cc %D%/safe/arrival.h \
  %D%/safe/ask_reporter.h \
  %D%/safe/config.h \
  %D%/safe/crash.cc %D%/safe/crash.h \
  %D%/safe/death.cc %D%/safe/death.h \
  %D%/safe/departure.cc %D%/safe/departure.h \
  %D%/safe/dispositions.cc %D%/safe/dispositions.h \
  %D%/safe/giving_way.h \
  %D%/safe/guard.cc %D%/safe/guard.h \
  %D%/safe/held_frames.cc %D%/safe/held_frames.h \
  %D%/safe/libc.h \
  %D%/safe/live_helper.h \
  %D%/safe/live_stack.cc %D%/safe/live_stack.h \
  %D%/safe/loaded_object.cc %D%/safe/loaded_object.h \
  %D%/safe/membership.cc %D%/safe/membership.h \
  %D%/safe/own_report.cc %D%/safe/own_report.h \
  %D%/safe/private_signal.cc %D%/safe/private_signal.h \
  %D%/safe/raw_frames.cc %D%/safe/raw_frames.h \
  %D%/safe/sampler.cc %D%/safe/sampler.h \
  %D%/safe/stop_threads.cc %D%/safe/stop_threads.h \
  %D%/safe/termination.cc %D%/safe/termination.h \
  %D%/safe/throw_sites.h \
  %D%/safe/uncaught.cc %D%/safe/uncaught.h

librankstack_so_0_SOURCES += \
  %D%/abort_hooks.cc %D%/abort_hooks.h \
  %D%/attendant.cc %D%/attendant.h \
  %D%/c_interface.cc \
  %D%/configure.cc %D%/configure.h \
  %D%/file_settings.cc %D%/file_settings.h \
  %D%/interpose.cc %D%/interpose.h \
  %D%/mpi_life.cc %D%/mpi_life.h \
  %D%/own_thread.cc %D%/own_thread.h \
  %D%/plugin_interface.cc %D%/plugin_interface.h \
  %D%/rebind.cc %D%/rebind.h \
  %D%/start.cc %D%/start.h \
  %D%/thread_stacks.cc %D%/thread_stacks.h \
  %D%/throw_hook.cc %D%/throw_hook.h \
  %D%/watchdog.cc %D%/watchdog.h
