libsafe_a_SOURCES += \
  %D%/safe/courier.cc %D%/safe/courier.h \
  %D%/safe/delivery.h \
  %D%/safe/lineage.cc %D%/safe/lineage.h \
  %D%/safe/request.h \
  %D%/safe/sample.cc %D%/safe/sample.h \
  %D%/safe/socket.cc %D%/safe/socket.h

libbase_a_SOURCES += \
  %D%/identity.cc %D%/identity.h \
  %D%/shared_files.cc %D%/shared_files.h

libreporter_a_SOURCES += \
  %D%/baseline.cc %D%/baseline.h \
  %D%/caller.h \
  %D%/detached.cc %D%/detached.h \
  %D%/hang_meeting.cc %D%/hang_meeting.h \
  %D%/intake.cc %D%/intake.h \
  %D%/live_jobs.cc %D%/live_jobs.h \
  %D%/roster.cc %D%/roster.h \
  %D%/survey.cc %D%/survey.h \
  %D%/vitals.cc %D%/vitals.h
