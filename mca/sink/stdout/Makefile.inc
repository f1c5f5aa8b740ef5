libsafe_a_SOURCES += %D%/safe/sink.cc %D%/manifest.h
