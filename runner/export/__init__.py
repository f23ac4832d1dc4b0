"""task=export: one archive of a study, which repeats its numbers and says nothing of its authors."""
