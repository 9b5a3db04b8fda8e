resources: [overlays/bundled]
