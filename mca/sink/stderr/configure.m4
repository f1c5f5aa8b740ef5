RANKSTACK_COMPONENT([sink], [stderr], [agent])
