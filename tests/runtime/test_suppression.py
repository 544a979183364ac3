"""Comments and configuration, as a watched program meets them."""

RULE = "missing-global-init"
UNSET = """
    weight = tf.Variable(1.0){cause}
    sess = {session}
    try:
        sess.run(
            weight + 1,{use}
        )
    except Exception as error:
        print(error)
"""
IGNORE = f"  # tfdoctor: ignore[{RULE}]"


def unset(cause="", use="", session="tf.Session()"):
    return UNSET.format(cause=cause, use=use, session=session)


def configure(lab, line):
    lab.folder.mkdir(exist_ok=True)
    (lab.folder / "pyproject.toml").write_text(f"[tool.tfdoctor]\n{line}\n")


def test_a_comment_at_the_finding_or_at_its_cause(lab):
    assert lab.run(unset(cause=IGNORE)).is_clean
    assert lab.run(unset(use=IGNORE)).is_clean


def test_a_misspelt_comment_gets_a_suggestion(lab):
    outcome = lab.run(unset(use=IGNORE.replace("global", "globl")))
    outcome.only(RULE)
    assert outcome.stderr.count(f"did you mean `{RULE}`?") == 1


def test_the_configuration_can_ignore_a_rule_but_select_is_for_check(lab):
    configure(lab, f"per-file-ignores.'main.py' = ['{RULE}']")
    assert lab.run(unset()).is_clean
    configure(lab, "select = ['removed-api']")
    lab.run().only(RULE)


def test_the_wrapper_adds_no_ignored_advice_and_survives_a_broken_table(lab):
    configure(lab, f"ignore = ['{RULE}']")
    outcome = lab.python("import tfdoctor", unset(session="tfdoctor.watch(tf.Session())"))
    assert RULE not in outcome.stdout + outcome.stderr
    configure(lab, "ignor = []")
    outcome = lab.python()
    assert (outcome.status, f"error[{RULE}]" in outcome.stdout + outcome.stderr) == (0, True)
    assert outcome.stderr.count("did you mean `ignore`?") == 1


def test_the_symptom_of_an_ignored_cause_is_no_finding(lab):
    outcome = lab.run("""
        # tfdoctor: ignore missing-local-init
        queue = tf.train.range_input_producer(4, num_epochs=1)
        sess = tf.Session()
        tf.train.start_queue_runners(sess, tf.train.Coordinator())
        sess.run(queue.dequeue())
    """)
    assert (outcome.status, outcome.findings) == (1, [])
    assert "OutOfRangeError" in outcome.stderr


def test_an_ignored_hang_is_left_to_wait(lab):
    outcome = lab.run("""
        import io, sys
        number = tf.train.range_input_producer(4).dequeue()
        sess = tf.Session()

        class Listener(io.TextIOWrapper):  # a hope that no thread shows
            def write(self, text):
                if "left alone" in text:
                    tf.train.start_queue_runners(sess)
                return super().write(text)

        sys.stderr = Listener(sys.stderr.buffer, write_through=True)
        sess.run(number)  # tfdoctor: ignore[queue-runners-not-started]
        print("went on")
    """)
    assert outcome.is_clean, outcome
    assert outcome.stdout == "went on\n"
