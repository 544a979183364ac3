"""Drives the check of each file: its passes, the processes, and the limits around them."""
