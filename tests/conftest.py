import atexit
import os
import shutil
import sys
import tempfile

# The commands that tests start inherit this, and leave the user's own cache alone.
os.environ["TFDOCTOR_CACHE_DIR"] = tempfile.mkdtemp(prefix="tfdoctor-cache-")
os.environ.pop("TFDOCTOR_NO_CACHE", None)
atexit.register(shutil.rmtree, os.environ["TFDOCTOR_CACHE_DIR"], ignore_errors=True)

# `check` needs a newer Python than TensorFlow 1.15 runs on, and the README shows TensorFlow 2.
if sys.version_info < (3, 10):
    collect_ignore = [
        "static",
        "fixes",
        "properties",
        "packaging",
        "cli/test_check_command.py",
        "cli/test_readme.py",
    ]
