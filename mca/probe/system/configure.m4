RANKSTACK_COMPONENT([probe], [system], [reporter])
