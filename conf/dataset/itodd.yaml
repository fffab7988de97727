_target_: bop_eval.datasets.spec.DatasetSpec
name: itodd
title: ITODD
split: test
image_size: [1280, 960]
symmetric_ids: [2, 3, 4, 5, 7, 8, 9, 11, 12, 14, 17, 18, 19, 23, 24, 25, 27, 28]
images: gray
vsd_delta: 5
