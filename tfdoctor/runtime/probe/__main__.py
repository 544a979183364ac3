"""Run under watch like any other program, so that every diagnosis applies to it."""

from __future__ import annotations

import json
import sys

from tfdoctor.runtime.probe import BadRequest, loading
from tfdoctor.runtime.reporting.notices import say


def main(path: str, name: str, limit: int | None, device: str | None) -> int:
    sys.argv[:] = [path]
    try:
        function = loading.load(path, name)
        # Only now: the file may set what TensorFlow reads from the environment as it loads.
        from tfdoctor.runtime.probe import pulling

        return pulling.probe(function, limit, device)
    except BadRequest as error:
        say(str(error))
        return 2


if __name__ == "__main__":
    sys.exit(main(*json.loads(sys.argv[1])))
