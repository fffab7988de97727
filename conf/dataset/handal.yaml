_target_: bop_eval.datasets.spec.DatasetSpec
name: handal
title: HANDAL
split: null # test, or val in a copy that has only that
image_size: [1920, 1440]
symmetric_ids: [26, 35, 36, 37, 38, 39, 40]
