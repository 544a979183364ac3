"""Random session programs, and how tfdoctor's verdicts on them compare with TensorFlow's."""
