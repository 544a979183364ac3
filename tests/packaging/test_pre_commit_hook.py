import sys


def test_the_hook_follows_a_staged_files_import_from_disk(run, repository, demo, tmp_path):
    run("git", "init", cwd=demo)
    run("git", "add", "train.py", cwd=demo)

    try_repo = (sys.executable, "-m", "pre_commit", "try-repo", repository, "tfdoctor")
    output = run(*try_repo, cwd=demo, status=1, PRE_COMMIT_HOME=str(tmp_path / "cache"))

    assert "error[missing-local-init]" in output
    assert "--> train.py:" in output
    assert "note: data.py:" in output
    assert "Checked 1 file: 1 error." in output
