# CNOS at full size: SAM ViT-H and DINOv2-L. docs/paper.md has smaller networks and other templates.
_target_: cnos_frontend.detector.CnosDetector
