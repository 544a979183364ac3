import gc

from tfdoctor.static.driver import garbage
from tfdoctor.static.engine.machine import Machine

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
        assert sum(type(each) is Machine for each in gc.get_objects()) == 1
