_target_: bop_eval.scoring.toolkit.ToolkitScorer
