"""What the hooks write down and the diagnoses read."""
