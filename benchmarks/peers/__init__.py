"""What a user with a depth camera would otherwise run on a CPU, scored on the same frames as our method."""
