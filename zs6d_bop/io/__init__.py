"""Readers for meshes, photos, cameras and masks."""
