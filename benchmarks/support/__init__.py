"""What the benchmarks share. The tests use the literal models as the fast ones' plain twins."""
