"""From masks to pose hypotheses: retrieve views, match patches, solve PnP."""
