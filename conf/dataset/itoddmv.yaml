_target_: bop_eval.datasets.spec.DatasetSpec
name: itoddmv
title: ITODD-MV
split: test
sensor: 3dlong
image_size: [1280, 960]
symmetric_ids: [2, 3, 4, 5, 7, 8, 9, 11, 12, 14, 17, 18, 19, 23, 24, 25, 27, 28]
industrial: true
