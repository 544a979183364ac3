"""Examines an input pipeline and its files. Nothing here runs or changes the user's session."""
