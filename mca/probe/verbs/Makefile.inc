libreporter_a_SOURCES += %D%/manifest.h
if BUILD_probe_verbs
libbase_a_SOURCES += %D%/prepare.cc
libreporter_a_SOURCES += \
  %D%/changes.cc %D%/changes.h %D%/fabric.cc %D%/fabric.h %D%/health.cc %D%/health.h %D%/library.cc %D%/library.h \
  %D%/probe.cc %D%/queue_pairs.cc %D%/queue_pairs.h %D%/users.cc %D%/users.h
endif
