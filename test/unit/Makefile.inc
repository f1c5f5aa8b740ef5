test_rankstack_tests_SOURCES += \
  %D%/instruction_test.cc \
  %D%/parameters_test.cc \
  %D%/stack_trace_test.cc \
  %D%/system_test.cc
