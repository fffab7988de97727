_target_: bop_eval.datasets.spec.DatasetSpec
name: demo
title: Demo
