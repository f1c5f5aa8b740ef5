test_rankstack_tests_SOURCES += \
  %D%/formats_test.cc \
  %D%/inputs_test.cc \
  %D%/verdict_test.cc \
  %D%/wording_test.cc
