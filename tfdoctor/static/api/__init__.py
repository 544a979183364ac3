"""The TensorFlow names that a file uses, read from its text without interpreting it."""
