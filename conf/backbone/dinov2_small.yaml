_target_: zs6d_bop.networks.backbone.VitBackbone
weights: facebook/dinov2-small
