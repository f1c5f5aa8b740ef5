libbase_a_SOURCES += %D%/preparation.h

libreporter_a_SOURCES += \
  %D%/devices.cc %D%/devices.h \
  %D%/probe.h
