import subprocess
import sys


def test_run_refuses_a_faulty_table_before_the_program_starts(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.tfdoctor]\nignor = []")
    (tmp_path / "main.py").write_text("print('ran')")

    def run(*flags):
        command = [sys.executable, "-m", "tfdoctor", "run", *flags, str(tmp_path / "main.py")]
        return subprocess.run(command, capture_output=True, text=True)

    refused = run()
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.endswith("did you mean `ignore`?\n")
    assert run("--isolated").stdout == "ran\n"
