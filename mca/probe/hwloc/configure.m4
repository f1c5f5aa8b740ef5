RANKSTACK_OPTIONAL_COMPONENT([probe], [hwloc], [agent reporter], [
  AC_CHECK_DECL([HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED], [],
    [not_built="hwloc.h 2.1 or later was not found"], [#include <hwloc.h>])])
