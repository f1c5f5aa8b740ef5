test_rankstack_tests_SOURCES += \
  %D%/patterns_test.cc \
  %D%/property_test.cc \
  %D%/records_test.cc \
  %D%/simulation.cc %D%/simulation.h \
  %D%/tracking_test.cc \
  %D%/watchdog_test.cc
