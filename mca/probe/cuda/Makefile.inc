libbase_a_SOURCES += %D%/manifest.h %D%/prepare.cc
libreporter_a_SOURCES += \
  %D%/dumps.cc %D%/dumps.h %D%/gpus.cc %D%/gpus.h %D%/launch_sites.cc %D%/launch_sites.h %D%/nvml_abi.h %D%/probe.cc \
  %D%/xids.cc %D%/xids.h

# Only NVIDIA's driver loads this, and only where it has been asked to.
trackerexecdir = $(libdir)/rankstack
trackerexec_PROGRAMS = librankstack-cupti.so
librankstack_cupti_so_SOURCES = %D%/cupti_abi.h %D%/launches.h %D%/tracker.cc
librankstack_cupti_so_CXXFLAGS = $(in_rank_cxxflags)
librankstack_cupti_so_LDADD = libbase.a libsafe.a
librankstack_cupti_so_LINK = $(in_rank_link)
