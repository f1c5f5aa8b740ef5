libreporter_a_SOURCES += %D%/probe.cc %D%/manifest.h
