"""Checking a published score: the recipe, the data, and the verdict."""
