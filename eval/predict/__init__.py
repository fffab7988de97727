"""`zs6d predict`: poses of your own meshes in your own photos."""
