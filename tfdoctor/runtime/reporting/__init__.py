"""Keeps what was found, and decides whether, when and where to say it."""
