import gc

from tfdoctor.static.driver import analysis, following, garbage
from tfdoctor.static.tensorflow.sessions import Session
from tfdoctor.static.world import World

ENTRY_POINT = """
def train_{number}():
    with tf.Session() as sess:
        sess.run(tf.constant({number}))
"""


def test_a_pass_is_freed_by_the_next(check, monkeypatch):
    monkeypatch.setattr(garbage, "_OBJECTS_BEFORE_COLLECTING", 0)
    functions = (ENTRY_POINT.format(number=number) for number in range(20))
    gc.collect()
    with garbage.collecting_by_hand():
        assert check("import tensorflow.compat.v1 as tf\n" + "".join(functions)).findings == []
        assert sum(type(each) is Session for each in gc.get_objects()) <= 1


def test_a_full_analyzer_is_replaced_and_no_finding_is_lost(check, monkeypatch):
    faulty = "import tensorflow.compat.v1 as tf\ntf.Session().run(tf.Variable(0))\n"
    files = {f"train_{number}.py": faulty for number in range(4)}
    made = []
    monkeypatch.setattr(analysis, "_MOST_BYTES_HELD", len(faulty))
    monkeypatch.setattr(following, "World", lambda: made.append(World()) or made[-1])
    assert [each.rule for each in check(files).findings] == ["missing-global-init"] * 4
    assert len(made) == 2
