# Defaults live in the settings dataclasses; these files name only what differs. docs/config.md lists every key.
defaults:
  - _self_
  - dataset: demo
  - backbone: dinov2_reg_small
  - renderer: raster
  - detector: guided
  - scorer: native
  - method: default # last, so that a method can pick from the other groups
