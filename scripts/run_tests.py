"""Installs what the tests need into `.venv` and runs them. Arguments go to pytest."""

import sys

import environment

# Whole files go to each worker, so that a costly fixture is built once.
IN_PARALLEL = ("--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile")

if __name__ == "__main__":
    environment.install("tf,test")
    sys.exit(environment.run("pytest", *IN_PARALLEL, *sys.argv[1:]))
