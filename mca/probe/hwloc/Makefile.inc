libreporter_a_SOURCES += %D%/manifest.h
if BUILD_probe_hwloc
libreporter_a_SOURCES += %D%/probe.cc %D%/topology.cc %D%/topology.h
endif
