RANKSTACK_COMPONENT([language], [chapel], [reporter])
