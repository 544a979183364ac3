"""Finds, reads and parses the user's files, and resolves their imports. Runs none of them."""
