"""Trying several settings within a budget, and keeping the best on validation or a blend."""
