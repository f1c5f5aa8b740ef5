RANKSTACK_COMPONENT([language], [python], [reporter])
