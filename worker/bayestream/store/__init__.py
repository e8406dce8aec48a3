"""A model as Redis holds it, and the one path by which it changes."""
