# @package _global_
# ZS6D as published. docs/paper.md says where the paper, its released code and this preset differ.
defaults:
  - override /detector: cnos
  - override /renderer: blenderproc
  - override /backbone: dino_vits8

views:
  _target_: zs6d_bop.geometry.icosphere.Icosphere
matcher:
  _target_: zs6d_bop.coarse.paper_matcher.PaperMatcher
solver:
  _target_: zs6d_bop.coarse.paper_pnp.OpenCvSolver
refiner: null
verifier: null

# Other data sets get the whole sphere.
by_dataset:
  lmo:
    views:
      min_elevation: 5 # the upper hemisphere, whose lowest ring of viewpoints is at 7 degrees
