RANKSTACK_COMPONENT([probe], [cuda], [agent reporter])
