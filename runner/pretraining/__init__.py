"""Training an encoder without labels, and starting from one."""
