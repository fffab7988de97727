_target_: bop_eval.datasets.spec.DatasetSpec
path: null  # any set in BOP's layout: dataset.path=DIR
