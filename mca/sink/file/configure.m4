RANKSTACK_COMPONENT([sink], [file], [agent])
