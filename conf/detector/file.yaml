_target_: bop_eval.run.masks.DetectionFile
