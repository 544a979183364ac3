"""An abstract interpreter for Python. It knows no library and no rule."""
