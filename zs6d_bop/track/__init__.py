"""Following an object from frame to frame, with no network."""
