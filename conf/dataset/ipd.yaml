_target_: bop_eval.datasets.spec.DatasetSpec
name: ipd
title: IPD
split: test
sensor: photoneo
image_size: [2064, 1544]
symmetric_ids: [8, 14, 18, 19, 20]
industrial: true
