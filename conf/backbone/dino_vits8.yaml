_target_: zs6d_bop.networks.backbone.VitBackbone
weights: facebook/dino-vits8
stride: 4
