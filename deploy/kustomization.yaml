configMapGenerator:
  - name: proxy
    files: [Caddyfile]
