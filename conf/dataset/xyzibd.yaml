_target_: bop_eval.datasets.spec.DatasetSpec
name: xyzibd
title: XYZ-IBD
split: test
sensor: xyz
image_size: [1440, 1080]
symmetric_ids: [1, 2, 5, 8, 9, 11, 12, 16, 17]
most_estimates: 200
industrial: true
