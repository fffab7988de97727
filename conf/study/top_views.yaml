title: Retrieved views, and the confidence
tables:
  top_views:
    title: Coarse AR and time against the views kept for each mask
    shared: [refiner=null, verifier=null]
    axes:
      matcher.top_views: [1, 2, 3, 5, 10]
  calibration:
    title: Does the confidence match the share of right poses?
    show: [calibration]
    axes:
      method: [default]
