_target_: zs6d_bop.detect.guided.GuidedDetector
