"""Multiruns: grids and searches, their jobs, and the report that closes them."""

# Configs name it by this path, and users have copies of those.
from farhop.runner.sweep.callback import Summary

__all__ = ["Summary"]
