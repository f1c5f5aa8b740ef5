libreporter_a_SOURCES += %D%/unwind.cc %D%/manifest.h
