"""Notices a call that doesn't return, decides whether it ever can, and ends it."""
