"""Installs tfdoctor and TensorFlow into `.venv`, then checks and runs a faulty program."""

import sys

import environment

FOUND_A_FAULT = 1


def main() -> int:
    environment.install("tf")
    for command in ("check", "run"):
        print(f"\nfixtures/demo$ tfdoctor {command} train.py", flush=True)
        status = environment.run(
            "tfdoctor", command, "train.py", cwd=environment.ROOT / "fixtures" / "demo"
        )
        if status != FOUND_A_FAULT:
            print(f"Expected exit status {FOUND_A_FAULT}, got {status}.", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
