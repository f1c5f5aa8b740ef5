RANKSTACK_OPTIONAL_COMPONENT([probe], [verbs], [agent reporter], [
  AC_CHECK_HEADER([infiniband/verbs.h], [], [not_built="infiniband/verbs.h was not found"])])
