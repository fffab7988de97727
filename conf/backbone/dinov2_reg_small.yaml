_target_: zs6d_bop.networks.backbone.VitBackbone
