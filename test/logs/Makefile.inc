test_rankstack_tests_SOURCES += \
  %D%/addresses_test.cc \
  %D%/finding_test.cc \
  %D%/formats_test.cc \
  %D%/named_formats_test.cc \
  %D%/real_logs_test.cc
