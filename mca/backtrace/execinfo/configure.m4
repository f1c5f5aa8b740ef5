RANKSTACK_COMPONENT([backtrace], [execinfo], [agent])
