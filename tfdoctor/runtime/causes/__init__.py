"""Follows an error back to its cause. A healthy program loads none of this."""
