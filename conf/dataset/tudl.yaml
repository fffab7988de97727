_target_: bop_eval.datasets.spec.DatasetSpec
name: tudl
title: TUD-L
split: test
image_size: [640, 480]
symmetric_ids: []
