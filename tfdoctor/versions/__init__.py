"""What each version of TensorFlow has. Nothing here imports TensorFlow."""
