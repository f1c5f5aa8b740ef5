test_rankstack_tests_SOURCES += \
  %D%/c_interface_test.cc \
  %D%/causes_test.cc \
  %D%/death_test.cc \
  %D%/debug_info_test.cc \
  %D%/degrade_test.cc \
  %D%/fault_matrix_test.cc \
  %D%/languages_test.cc \
  %D%/neighbours_test.cc \
  %D%/sink_test.cc \
  %D%/values_test.cc
