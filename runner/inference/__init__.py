"""Opening a finished run to use its model."""
