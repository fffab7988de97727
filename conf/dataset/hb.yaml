_target_: bop_eval.datasets.spec.DatasetSpec
name: hb
title: HB
split: test_primesense
image_size: [640, 480]
symmetric_ids: [6, 10, 11, 12, 13, 14, 18, 24, 29]
