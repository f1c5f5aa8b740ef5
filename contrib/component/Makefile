# Builds the example component against an installed rankstack:
#   make PKG_CONFIG_PATH=PREFIX/lib/pkgconfig
CFLAGS ?= -O2 -g -Wall

rankstack_probe_load.so: rankstack_probe_load.c
	$(CC) $(CFLAGS) $(shell PKG_CONFIG_PATH='$(PKG_CONFIG_PATH)' pkg-config --cflags rankstack) -shared -fPIC -o $@ $<
