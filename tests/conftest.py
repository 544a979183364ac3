import sys

# `check` needs a newer Python than TensorFlow 1.15 runs on, and the README shows TensorFlow 2.
if sys.version_info < (3, 10):
    collect_ignore = [
        "static",
        "fixes",
        "packaging",
        "cli/test_check_command.py",
        "cli/test_readme.py",
    ]
