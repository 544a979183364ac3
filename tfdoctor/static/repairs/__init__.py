"""Decides repairs. A module here is imported only when there is a finding to repair."""
