test_rankstack_tests_SOURCES += \
  %D%/cuda_test.cc \
  %D%/gpu_dump_test.cc \
  %D%/hwloc_test.cc \
  %D%/real_verbs_test.cc \
  %D%/verbs_test.cc
