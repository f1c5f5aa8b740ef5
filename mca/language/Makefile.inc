libreporter_a_SOURCES += %D%/language.h
