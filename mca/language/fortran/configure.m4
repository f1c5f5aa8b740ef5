RANKSTACK_COMPONENT([language], [fortran], [reporter])
