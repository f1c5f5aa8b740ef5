RANKSTACK_COMPONENT([backtrace], [none], [reporter])
