test_rankstack_tests_SOURCES += \
  %D%/cluster_test.cc \
  %D%/command_test.cc \
  %D%/endings_test.cc \
  %D%/many_ranks_test.cc \
  %D%/one_rank_test.cc \
  %D%/own_handling_test.cc \
  %D%/parameters_test.cc \
  %D%/snapshot_test.cc
