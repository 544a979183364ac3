"""Queue runners and datasets that fail, run short or end."""

import json

import pytest

DATA = """
import os, struct, zlib

def png(path):
    def chunk(tag, body):
        return struct.pack(">I", len(body)) + tag + body + struct.pack(">I", zlib.crc32(tag + body))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", 2, 2, 8, 0, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(bytes(6))) + chunk(b"IEND", b"")
    open(path, "wb").write(b"\\x89PNG\\r\\n\\x1a\\n" + head + body)
    return path

def images(bad=None):
    os.mkdir("frames")
    names = [png("frames/%d.png" % i) for i in range(6)]
    if bad is not None:
        open(names[bad], "wb").write(b"<html>Not found</html>")
    return names

def records(count, bad=None, path="train.rec", options=None):
    with tf.io.TFRecordWriter(path, options) as out:
        for i in range(count):
            example = tf.train.Example()
            example.features.feature["y" if i == bad else "x"].int64_list.value.append(i)
            out.write(example.SerializeToString())
    return path

SPEC = {"x": tf.FixedLenFeature([], tf.int64)}

def parse(raw):
    return tf.parse_single_example(raw, SPEC)["x"]  # parse

def read(files, epochs=None):
    names = tf.train.string_input_producer(files, epochs, shuffle=False)  # producer
    return tf.TFRecordReader().read(names)[1]  # read

def first(dataset):
    return tf.data.make_one_shot_iterator(dataset).get_next()

def start():
    sess = tf.Session()
    sess.run(tf.local_variables_initializer())
    coord = tf.train.Coordinator()
    return sess, coord, tf.train.start_queue_runners(sess, coord)

def drain(batch, caught=tf.errors.OutOfRangeError):
    sess, coord, threads = start()
    try:
        for _ in range(100):
            sess.run(batch)  # run
    except caught:
        pass
    coord.request_stop()

def crash(batch):
    sess, coord, threads = start()
    try:
        for _ in range(100):
            sess.run(batch)  # crash
    finally:
        coord.request_stop()
"""


def expect(outcome, rule, mark, *words):
    assert outcome.rules == [rule], outcome
    finding = outcome.findings[0]
    assert finding["line"] == outcome.line(mark), outcome
    text = json.dumps(finding)
    assert [word for word in words if word not in text] == [], outcome


FAILURES = {
    "image in a queue": (
        """
        _, data = tf.WholeFileReader().read(tf.train.string_input_producer(images(bad=4)))
        image = tf.image.decode_png(data)  # here
        drain(tf.train.batch([tf.reshape(image, [4])], 2, num_threads=3))
        """,
        ("here", "on `frames/4.png`", "<html>", "not the end of input"),
    ),
    "image of any format, beside labels": (
        """
        path, label = tf.train.slice_input_producer([images(bad=3), list(range(6))])
        image = tf.image.decode_image(tf.read_file(path))  # here
        crash(tf.train.shuffle_batch([tf.reshape(image, [4]), label], 2, 20, 10))
        """,
        ("here", "on `frames/3.png`"),
    ),
    "image in a dataset": (
        """
        def load(path, label):
            return tf.image.decode_png(tf.read_file(path)), label  # here
        pairs = tf.data.Dataset.from_tensor_slices((images(bad=2), list(range(6))))
        crash(first(pairs.shuffle(6).map(load, num_parallel_calls=2).batch(2).prefetch(1)))
        """,
        ("here", "on `frames/2.png`"),
    ),
    "image decoded by the program's own run": (
        """
        names = tf.train.string_input_producer(images(bad=1))
        crash(tf.image.decode_png(tf.WholeFileReader().read(names)[1]))  # here
        """,
        ("here", "on `frames/1.png`"),
    ),
    "record in a queue": (
        "drain(tf.train.batch([parse(read([records(9, bad=6)]))], 2))",
        ("parse", "record 7 of `train.rec`", "`y` (1 int64 value)"),
    ),
    "record in a batched dataset": (
        """
        rows = tf.data.TFRecordDataset([records(9, bad=6)]).batch(4)
        crash(first(rows.map(lambda raw: tf.parse_example(raw, SPEC))))  # here
        """,
        ("here", "record 7 of `train.rec`"),
    ),
    "line of a table": (
        """
        open("t.csv", "w").write("a,b\\n1,2\\n3,oops\\n")
        names = tf.train.string_input_producer(["t.csv"])
        _, line = tf.TextLineReader(skip_header_lines=1).read(names)
        drain(tf.train.batch(tf.decode_csv(line, [[0], [0]]), 2))  # here
        """,
        ("here", "line 3 of `t.csv`"),
    ),
    "element of another shape": (
        """
        _, data = tf.WholeFileReader().read(tf.train.string_input_producer(images(bad=2)))
        row = tf.decode_raw(data, tf.uint8)
        row.set_shape([os.path.getsize("frames/0.png")])
        drain(tf.train.batch([row], 2))  # here
        """,
        ("here", "on `frames/2.png`", "22 bytes"),
    ),
    "compressed file": (
        """
        files = [records(3), records(3, path="b.rec", options="GZIP")]
        drain(tf.train.batch([parse(read(files))], 2))
        """,
        ("read", "on `b.rec`", "GZIP"),
    ),
    "file that is cut off": (
        """
        os.truncate(records(5), 110)
        crash(first(tf.data.TFRecordDataset("train.rec")))  # here
        """,
        ("here", "cut off in record 4"),
    ),
    "Python code is not run again": (
        """
        def check(raw):
            print("called")
            raise ValueError("bad row")
        row = tf.py_func(check, [read([records(3)])], tf.int64)  # here
        drain(tf.train.batch([row], 2, shapes=[[]]))
        """,
        ("here", "bad row", "the candidates are `train.rec`", "raised it here"),
    ),
}


@pytest.mark.parametrize("name", FAILURES)
def test_failing_step(lab, name):
    program, expected = FAILURES[name]
    outcome = lab.run(DATA, program)
    expect(outcome, "input-thread-failed", *expected)
    assert outcome.stdout.count("called") <= 1


def test_runner_that_dies_unnoticed(lab):
    program = """
        batch = tf.train.batch([parse(read([records(9, bad=8)]))], 2)
        sess, coord, threads = start()
        coord.wait_for_stop()
        print(sess.run(batch))
        """
    outcome = lab.run(DATA, program)
    expect(outcome, "input-thread-failed", "parse", "record 9", "no run reported this")
    assert (outcome.stdout, outcome.status) == ("[0 1]\n", 1)


def test_dead_runner_without_coordinator_hangs(lab):
    program = """
        batch = tf.train.batch([parse(read([records(9, bad=0)]))], 2)
        sess = tf.Session()
        tf.train.start_queue_runners(sess)
        sess.run(batch)
        """
    expect(lab.run(DATA, program), "input-thread-failed", "parse", "record 1", "hangs")


EMPTY = {
    "carriage return": (
        """
        path, = tf.train.slice_input_producer([[name + "\\r" for name in images()]], shuffle=False)
        drain(tf.train.batch([tf.read_file(path)], 2))  # here
        """,
        ("here", "0.png\\\\r", "carriage return", "exists is `frames/0.png`", "6 of the 6"),
    ),
    "misspelt file in a dataset": (
        """
        records(3)
        crash(first(tf.data.TFRecordDataset(["trian.rec"])))  # here
        """,
        ("here", "`trian.rec` does not exist", "exists is `train.rec`"),
    ),
    "short queue": (
        "drain(tf.train.batch([parse(read([records(4)], 1))], 16))  # here",
        ("here", "4 records, batch of 16", "allow_smaller_final_batch"),
    ),
    "short dataset": (
        """
        rows = tf.data.TFRecordDataset(records(4)).map(parse)
        rows = rows.batch(16, drop_remainder=True)  # here
        drain(first(rows.repeat(10)))
        """,
        ("here", "4 records, batch of 16", "drop_remainder"),
    ),
    "short list": (
        """
        number, = tf.train.slice_input_producer([[1, 2, 3]], num_epochs=2)
        crash(tf.train.batch([number], 8))  # here
        """,
        ("here", "3 elements for 2 epochs, batch of 8"),
    ),
    "empty file in a dataset": (
        "drain(first(tf.data.TFRecordDataset(records(0)).repeat().batch(2)))  # here",
        ("here", "0 records in `train.rec`"),
    ),
    "endless reader of an empty file": (
        "crash(tf.train.batch([parse(read([records(0)]))], 2))",
        ("read", "0 records in `train.rec`", "hangs"),
    ),
    "pattern in a queue": (
        """
        images()
        drain(read(tf.train.match_filenames_once("frames/*.jpg")))  # here
        """,
        ("here", "no file matches `frames/*.jpg`", "`0.png`"),
    ),
    "pattern in a dataset": (
        """
        images()
        crash(first(tf.data.Dataset.list_files("frame/*.png")))  # here
        """,
        ("here", "no file matches `frame/*.png`", "exists is `frames`"),
    ),
    "pattern in Python": (
        'import glob; read(glob.glob("data/*.rec"))',
        ("producer", "no file matched `data/*.rec`"),
    ),
}


@pytest.mark.parametrize("name", EMPTY)
def test_empty_input(lab, name):
    program, expected = EMPTY[name]
    expect(lab.run(DATA, program), "empty-input", *expected)


def test_unhandled_end_gives_the_numbers(lab):
    outcome = lab.run(DATA, "crash(tf.train.batch([parse(read([records(6)], 2))], 4))")
    expect(outcome, "unhandled-end-of-input", "crash", "6 records", "num_epochs=2", "batches of 4")


def test_ordinary_ends_and_skipped_records_are_no_finding(lab):
    program = """
        def alone(build):
            with tf.Graph().as_default():
                drain(build())

        alone(lambda: tf.train.batch([parse(read([records(9)], 1))], 4))
        alone(lambda: tf.train.batch([read([records(2)], 1)], 4, allow_smaller_final_batch=True))
        alone(lambda: tf.train.batch([read([records(2), records(0, path="e.rec")])], 16))
        alone(lambda: first(tf.data.Dataset.range(3).repeat(2).batch(4, drop_remainder=True)))
        alone(lambda: first(tf.data.Dataset.range(3).filter(lambda n: n > 5)))

        with tf.Graph().as_default():
            row = first(tf.data.TFRecordDataset(records(5, bad=2, path="s.rec")).map(parse))
            with tf.train.MonitoredSession() as sess:
                while True:
                    try:
                        print(sess.run(row))
                    except tf.errors.InvalidArgumentError:
                        pass

        row = first(tf.data.Dataset.range(2))
        sess, coord, _ = start()
        with coord.stop_on_exception():
            while True:
                sess.run(row)
        coord.join()
        """
    outcome = lab.run(DATA, program)
    assert outcome.is_clean, outcome
    assert outcome.stdout.split() == ["0", "1", "3", "4"]


def test_shuffle_capacity_in_a_runner(lab):
    program = """
        queue = tf.RandomShuffleQueue(4, 9, tf.int32)  # here
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, [queue.enqueue(1)]))
        crash(queue.dequeue())
        """
    expect(lab.run(DATA, program), "shuffle-capacity", "here", "(9)", "(4)")


def test_text_mode_that_decodes_and_fails_later(lab):
    program = """
        import struct
        open("n.bin", "wb").write(bytes(4))
        data = tf.io.gfile.GFile("n.bin").read()  # here
        struct.unpack("<i", data)
        """
    expect(lab.run(program), "gfile-text-mode", "here", "`n.bin` arrived as `str`")


def test_text_mode_with_a_fallback_or_another_string_is_no_finding(lab):
    program = """
        import struct
        open("a.txt", "wb").write(b"caf\\xe9")
        try:
            tf.io.gfile.GFile("a.txt").read()
        except UnicodeDecodeError:
            pass
        text = tf.io.gfile.GFile("main.py").read()
        struct.unpack("<i", "1234")
        """
    outcome = lab.run(program)
    assert "TypeError" in outcome.stderr
    assert outcome.findings == []


def test_finding_is_attached_to_the_error_under_the_wrapper(lab):
    program = """
        import tfdoctor
        row = first(tf.data.TFRecordDataset(records(3, bad=0)).map(parse))
        graph = tf.get_default_graph()
        before = graph.version
        with tfdoctor.watching():
            try:
                tf.Session().run(row)
            finally:
                print(graph.version - before)
        """
    outcome = lab.python(DATA, program)
    assert "record 1 of `train.rec`" in outcome.stderr
    assert outcome.stdout == "0\n"
