libreporter_a_SOURCES += \
  %D%/interpreter.cc %D%/interpreter.h %D%/layouts.h %D%/lines.cc %D%/lines.h %D%/manifest.h %D%/translate.cc
