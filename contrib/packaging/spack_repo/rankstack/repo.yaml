repo:
  namespace: rankstack
  api: v2.0
