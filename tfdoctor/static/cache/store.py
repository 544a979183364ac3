"""The cache's files. Whatever is wrong with one, it counts as empty, and nothing is said."""

from __future__ import annotations

import os
import re
import stat
import sys
from contextlib import suppress
from hashlib import sha256

from tfdoctor.static.cache import installation

MAX_FILE_MB = 64
MAX_FOLDER_MB = 256
MAX_FILES = 256
_SEAL = "tfdoctor.seal"
_OURS = r"tfdoctor-[0-9a-f]{24}(\.[0-9a-f]{16})?"  # the longer form is being written
_MARKERS = {
    ".gitignore": "*\n",
    "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n",  # for backup programs
}


def default_folder() -> str | None:
    base = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME", "")
    if not os.path.isabs(base):
        base = os.path.expanduser("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    return os.path.join(base, "tfdoctor") if os.path.isabs(base) else None


class Store:
    """One file for each installation and working directory, to which reports' paths are relative.

    Its lines are a signature, its size when it was last tidied, and the rows.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        owner = ascii((os.getcwd(), installation.PACKAGE, sys.prefix)).encode()
        self._path = os.path.join(folder, f"tfdoctor-{sha256(owner).hexdigest()[:24]}")
        self._tidy_size = 0
        self._fingerprint = b""
        with suppress(OSError):  # now, before the code that it stands for is imported
            self._fingerprint = owner + installation.fingerprint()

    def load(self) -> list[bytes]:
        with suppress(OSError):
            status = os.lstat(self._path)
            if _is_private(status) and status.st_size <= MAX_FILE_MB << 20:
                with open(self._path, "rb") as stream:
                    signature, content = stream.readline(), stream.read()
                if signature == self._sign(content):
                    rows = content.split(b"\n")
                    self._tidy_size = int(rows.pop(0))
                    return rows
        return []

    def has_outgrown(self, size: int) -> bool:
        return size > self._tidy_size * 1.5

    @staticmethod
    def has_room_for(size: int) -> bool:
        """And for growing by half before it is tidied again."""
        return size * 1.6 <= MAX_FILE_MB << 20

    def save(self, rows: list[bytes], *, is_tidy: bool) -> None:
        """Of checks that run at once, the last wins. Nobody sees half a file."""
        tidy_size = sum(map(len, rows)) if is_tidy else self._tidy_size
        content = b"\n".join([b"%d" % tidy_size, *rows])
        if not self._fingerprint or len(content) > MAX_FILE_MB << 20:
            return
        draft = f"{self._path}.{os.urandom(8).hex()}"
        try:
            with suppress(OSError):
                self._prepare_folder()
                with open(draft, "xb", opener=_open_privately) as stream:
                    stream.writelines([self._sign(content), content])
                os.replace(draft, self._path)
                if is_tidy:
                    self._evict()
        finally:
            with suppress(OSError):
                os.remove(draft)

    def _sign(self, content: bytes) -> bytes:
        """No copy of the seal has its inode and ctime, so a cache holds only where it was made."""
        seal = os.lstat(os.path.join(self._folder, _SEAL))
        digest = sha256(b"%d %d %b\n" % (seal.st_ino, seal.st_ctime_ns, self._fingerprint))
        digest.update(content)
        return digest.hexdigest().encode() + b"\n"

    def _prepare_folder(self) -> None:
        with suppress(FileExistsError):
            os.makedirs(self._folder, 0o700)
            for name, text in _MARKERS.items():  # not in a folder that may have another use
                with open(os.path.join(self._folder, name), "x") as marker:
                    marker.write(text)
        with suppress(FileExistsError):
            os.close(_open_privately(os.path.join(self._folder, _SEAL), os.O_CREAT | os.O_EXCL))

    def _evict(self) -> None:
        with os.scandir(self._folder) as entries:
            ours = [each for each in entries if re.fullmatch(_OURS, each.name)]
        ours.sort(key=lambda each: -each.stat(follow_symlinks=False).st_mtime_ns)
        total = 0
        for count, entry in enumerate(ours, 1):
            total += entry.stat(follow_symlinks=False).st_size
            if entry.path != self._path and (count > MAX_FILES or total > MAX_FOLDER_MB << 20):
                os.remove(entry.path)


def _is_private(status: os.stat_result) -> bool:
    """Whether it is a plain file that only this user can have written."""
    is_own = os.name == "nt" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)
    return is_own and stat.S_ISREG(status.st_mode)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
