"""Meshes, cameras, rotations and symmetries, as plain functions on arrays."""
