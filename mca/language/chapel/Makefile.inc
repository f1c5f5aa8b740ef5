libreporter_a_SOURCES += %D%/manifest.h %D%/translate.cc
