_target_: bop_eval.datasets.spec.DatasetSpec
name: hope
title: HOPE
split: null # test, or val in a copy that has only that
image_size: [1920, 1080]
symmetric_ids: []
