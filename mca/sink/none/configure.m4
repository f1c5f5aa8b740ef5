RANKSTACK_COMPONENT([sink], [none], [agent])
