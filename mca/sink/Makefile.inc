libsafe_a_SOURCES += %D%/sink.h
