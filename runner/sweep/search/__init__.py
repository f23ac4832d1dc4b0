"""Searching settings on validation scores, with Optuna or under a W&B agent."""
