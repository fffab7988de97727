"""The `zs6d` command."""
