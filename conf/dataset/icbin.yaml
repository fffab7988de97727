_target_: bop_eval.datasets.spec.DatasetSpec
name: icbin
title: IC-BIN
split: test
image_size: [640, 480]
symmetric_ids: [1]
