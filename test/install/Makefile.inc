test_rankstack_tests_SOURCES += \
  %D%/look_ups_test.cc \
  %D%/packaging_test.cc \
  %D%/terminal_test.cc

EXTRA_DIST += %D%/in-new-debian %D%/main-job %D%/with-spack
