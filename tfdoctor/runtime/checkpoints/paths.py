"""Says what is at a path that holds no checkpoint, and finds the checkpoint that was meant."""

from __future__ import annotations

import difflib
import glob
import os
import re

_FILE_SUFFIX = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")


def explain_folder(folder: str, state_file: str) -> tuple[str, str]:
    """Why a folder has no latest checkpoint, and a folder that has one."""
    if "://" in folder:
        return "its state file is missing, or names a checkpoint that is", ""
    if os.path.isfile(os.path.join(folder, state_file)):
        return f"its `{state_file}` file names a checkpoint that is no longer there", ""
    if os.path.isdir(folder or os.curdir):
        below = glob.glob(os.path.join(glob.escape(folder), "*", glob.escape(state_file)))
        saved = _prefixes(folder)
        hint = f", though `restore` can be given `{saved[-1]}`" if saved else ""
        instead = os.path.dirname(min(below)) if below else ""
        return f"the folder has no `{state_file}` file{hint}", instead
    parent = os.path.dirname(folder) or os.curdir
    beside = _prefixes(os.path.dirname(folder))  # spelt as `folder` is, with no "./"
    if os.path.isfile(folder) or any(each.startswith(folder) for each in beside):
        is_listed = os.path.isfile(os.path.join(parent, state_file))
        return "that is a checkpoint's prefix or file, not its folder", parent if is_listed else ""
    near = _respelt(folder)
    is_listed = bool(near) and os.path.isfile(os.path.join(near, state_file))
    return "the folder doesn't exist", near if is_listed else ""


def explain_prefix(prefix: str) -> tuple[str, str]:
    """Why a path is not a checkpoint's prefix, and one that is."""
    if "://" in prefix:
        return "no checkpoint can be read there", ""
    bare = _FILE_SUFFIX.sub("", prefix)
    if bare != prefix and os.path.isfile(f"{bare}.index"):
        return "that is one of a checkpoint's files; the path must end before the suffix", bare
    if os.path.isdir(prefix):
        return "that is a folder, not a checkpoint's prefix", "".join(_prefixes(prefix)[-1:])
    if os.path.isfile(prefix):
        return "that file can't be read as a checkpoint", ""
    folder, name = os.path.split(prefix)
    exists = os.path.isdir(folder or os.curdir)
    near = folder if exists else _respelt(folder)
    saved = _prefixes(near) if exists or near else []
    same = [each for each in saved if os.path.basename(each) == name]
    numbered = [each for each in saved if os.path.basename(each).startswith(f"{name}-")]
    instead = "".join((same or numbered or saved)[-1:])
    if exists and numbered:
        return "`Saver.save` added the `global_step` to the prefix", instead
    return f"there is no `{name}.index`" if exists else "its folder doesn't exist", instead


def explain_meta(path: str) -> tuple[str, str]:
    """Why a `.meta` file is absent, and one that exists."""
    prefix = os.path.splitext(path)[0]
    if os.path.isfile(f"{prefix}.index"):
        return "the checkpoint has weights but no graph, as with `write_meta_graph=False`", ""
    reason, instead = explain_prefix(prefix)
    return reason, f"{instead}.meta" if instead and os.path.isfile(f"{instead}.meta") else ""


def _prefixes(folder: str) -> list[str]:
    """Oldest first."""
    indexes = filter(os.path.isfile, glob.glob(os.path.join(glob.escape(folder), "*.index")))
    ordered = sorted(indexes, key=lambda path: (os.path.getmtime(path), len(path), path))
    return [os.path.splitext(path)[0] for path in ordered]


def _respelt(folder: str) -> str:
    """The existing folder whose every part is spelt most like this one's, or nothing."""
    parent, name = os.path.split(os.path.abspath(folder))
    if not os.path.isdir(parent):
        parent = _respelt(parent)
    others = glob.glob(os.path.join(glob.escape(parent), "*", "")) if parent else []
    names = [os.path.basename(os.path.dirname(other)) for other in others]
    close = difflib.get_close_matches(name, names, n=1)
    return os.path.join(parent, close[0]) if close else ""
