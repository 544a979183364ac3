"""Chooses, from the bytes alone, what is worth interpreting. Most of a large tree never is."""
