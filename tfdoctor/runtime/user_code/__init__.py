"""The user's frames, and what their source says. Nothing here runs that code."""
