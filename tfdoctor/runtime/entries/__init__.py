"""The ways to watch a program: the wrapper, `Hook`, `tfdoctor run`, and cells or tests."""
