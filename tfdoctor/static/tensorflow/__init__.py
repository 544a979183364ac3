"""Models of the TensorFlow calls that create, initialize, start, stop or run something."""
