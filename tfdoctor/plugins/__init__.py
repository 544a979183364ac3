"""Watches sessions from inside IPython and pytest."""
