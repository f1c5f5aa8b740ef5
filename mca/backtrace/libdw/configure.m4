RANKSTACK_COMPONENT([backtrace], [libdw], [reporter])
