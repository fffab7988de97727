"""From a mesh to its templates."""
