test_rankstack_tests_SOURCES += \
  %D%/commands_test.cc \
  %D%/links_test.cc \
  %D%/pages.cc %D%/pages.h \
  %D%/shown_output.cc %D%/shown_output.h
EXTRA_DIST += %D%/run-elsewhere.txt %D%/run-here.txt %D%/scenes.sh
