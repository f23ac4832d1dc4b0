"""Hydra config groups. Every hyperparameter lives here."""
