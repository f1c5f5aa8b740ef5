RANKSTACK_COMPONENT([sink], [stdout], [agent])
