"""Models of the built-ins and of the libraries that programs use around TensorFlow."""
