import sys

# These need `check`, and `check` needs a newer Python than TensorFlow 1.15 runs on.
if sys.version_info < (3, 10):
    collect_ignore = ["static", "packaging", "cli/test_check_command.py"]
