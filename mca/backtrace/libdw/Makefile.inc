libreporter_a_SOURCES += %D%/frame_pointer.cc %D%/frame_pointer.h %D%/unwind.cc %D%/manifest.h
