"""Imports TensorFlow once, then runs each request in a fork: a fresh import takes seconds."""

import atexit
import json
import os
import runpy
import signal
import sys
import threading
import traceback

import tensorflow  # noqa: F401

HANG_LIMIT_S = 60


def run_plainly(script):
    sys.path[0] = os.getcwd()
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as ending:
        return ending.code or 0
    except BaseException:
        sys.last_value = sys.exc_info()[1]
        traceback.print_exc()
        return 1
    finally:
        threading._shutdown()
        atexit._run_exitfuncs()
    return 0


def serve(request):
    signal.alarm(HANG_LIMIT_S)
    os.chdir(request["folder"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(request["outputs"], 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    command, *arguments = request["command"]
    if command == "python":
        sys.argv = arguments
        return run_plainly(arguments[0])
    from tfdoctor.cli import main

    return main(arguments)


for line in sys.stdin:
    child = os.fork()
    if child == 0:
        status = serve(json.loads(line))
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    _, ending = os.waitpid(child, 0)
    print(os.WEXITSTATUS(ending) if os.WIFEXITED(ending) else -os.WTERMSIG(ending), flush=True)
