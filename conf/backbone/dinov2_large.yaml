_target_: zs6d_bop.networks.backbone.VitBackbone
weights: facebook/dinov2-large
layer: 18 # of 24 blocks, as in FoundPose
