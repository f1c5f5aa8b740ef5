libsafe_a_SOURCES += \
  %D%/safe/books.h \
  %D%/safe/functions.h \
  %D%/safe/glance.cc %D%/safe/glance.h \
  %D%/safe/handle_table.h

librankstack_so_0_SOURCES += \
  %D%/accounts.cc %D%/accounts.h \
  %D%/arguments.h \
  %D%/callers.cc %D%/callers.h \
  %D%/collectives.h \
  %D%/datatypes.cc %D%/datatypes.h \
  %D%/export.h \
  %D%/library.cc %D%/library.h \
  %D%/lifecycle.cc \
  %D%/messages.cc %D%/messages.h \
  %D%/quick_poll.h \
  %D%/requests.cc %D%/requests.h \
  %D%/scopes.cc %D%/scopes.h \
  %D%/tracking.cc %D%/tracking.h \
  %D%/wrappers.cc
