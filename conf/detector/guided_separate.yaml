_target_: bop_eval.studies.separate.SeparateTemplates
