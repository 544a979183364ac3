"""Finds initialization and input-pipeline faults in TensorFlow graph programs."""
