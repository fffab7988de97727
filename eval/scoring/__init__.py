"""BOP's metrics."""
