"""Users' own tables: finding the table in a file, reading its cells, and encoding them as features."""
