test_rankstack_tests_SOURCES +=
