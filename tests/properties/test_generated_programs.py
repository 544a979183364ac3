"""A slice of the campaign that scripts/campaign.py runs at any length."""

import sys
from pathlib import Path

import pytest
from generated.programs import Program, generate
from generated.trials import try_program

sys.path.append(str(Path(__file__).parent.parent))
from runtime.conftest import PRELUDE, fork_server, lab  # noqa: F401


@pytest.mark.parametrize("seed", range(12))
def test_every_command_agrees_with_tensorflow(lab, seed):  # noqa: F811
    program = generate(seed)
    trial = try_program(lab, program)
    assert trial.grades and not trial.disagreements, f"{program.source}\n{trial}"
    assert program.edits or not trial.truth.faults


QUEUE = "item = tf.train.range_input_producer(9, num_epochs=9).dequeue(); sess = tf.Session()"
READY = "sess.run(tf.local_variables_initializer())"
START = "coord = tf.train.Coordinator(); tf.train.start_queue_runners(sess, coord)"
SAVED = """w = tf.Variable(1.0); saver = tf.train.Saver(); sess = tf.Session()
sess.run(w.initializer); saver.restore(sess, saver.save(sess, './model'))"""
FAULTS_WITH_NO_ERROR = {
    "queue-runners-not-started": [QUEUE, READY, "sess.run(item)"],
    "join-without-stop": [QUEUE, READY, START, "coord.join()"],
    "init-after-queue-runners": [QUEUE, START, READY],
    "init-after-restore": [SAVED, "sess.run(tf.global_variables_initializer()); sess.run(w)"],
}


@pytest.mark.parametrize("rule", FAULTS_WITH_NO_ERROR)
def test_the_referee_sees_hangs_races_and_lost_weights(lab, rule):  # noqa: F811
    source = "\n".join([PRELUDE["ref"], *FAULTS_WITH_NO_ERROR[rule], ""])
    trial = try_program(lab, Program(source, edits=1))
    assert rule in trial.truth.faults[0] and trial.truth.ending != "error"
    assert trial.grades["check"] == trial.grades["run"] == "right", trial
