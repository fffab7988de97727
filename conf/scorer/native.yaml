_target_: bop_eval.scoring.native.NativeScorer
