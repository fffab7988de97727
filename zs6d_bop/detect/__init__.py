"""From a photo to candidate masks."""
