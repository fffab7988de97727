title: What better masks are worth
tables:
  masks:
    title: AR by the source of the masks
    split: object
    axes:
      detector: [cnos, guided, gt]
