title: Backbones, layers, facets and strides
shared: [detector=gt, refiner=null, verifier=null] # the same masks for all, and nothing after PnP
tables:
  backbones:
    title: AR by backbone
    show: [time, onboarding]
    axes:
      backbone: [dinov2_reg_small, dinov2_small, dinov2_base, dinov2_large, dino_vits8]
  layers:
    title: AR by layer, counted from 0
    axes:
      backbone.layer: [4, 6, 8, 10]
  facets:
    title: AR by facet
    axes:
      backbone.facet: [token, key, query, value]
  strides:
    title: AR by patch stride
    show: [time, onboarding]
    axes:
      stride:
        a patch: []
        7 px: [backbone.stride=7]
