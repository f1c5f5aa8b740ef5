libreporter_a_SOURCES += %D%/manifest.h
if BUILD_probe_hwloc
libbase_a_SOURCES += %D%/prepare.cc
libreporter_a_SOURCES += %D%/probe.cc %D%/topology.cc %D%/topology.h
endif
