libsafe_a_SOURCES += %D%/safe/unwind.cc %D%/manifest.h
