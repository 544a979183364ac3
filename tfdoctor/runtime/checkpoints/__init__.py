"""Restores, searches for a checkpoint, and what the files hold."""
