import pytest

from tfdoctor.errors import read
from tfdoctor.errors.messages.state import State


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Attempting to use uninitialized value a/b_1\n\t [[{{node a/c}}]]", ("a/b_1",)),
        ("Error while reading resource variable a/b from Container: localhost.", ("a/b",)),
        ("Could not find variable a/b. This could mean that the variable", ("a/b",)),
        ("Resource localhost/a/b/N10tensorflow3VarE does not exist.", ("a/b",)),
        ("Container ps does not exist. (Could not find resource: ps/a/b)", ("a/b",)),
    ],
)
def test_unset_variable(text, names):
    reading = read(text)
    assert (reading.symptom, reading.names) == (State.UNSET_VARIABLE, names)


@pytest.mark.parametrize(
    "node", ["[[{{node a/Find}}]]", "[[node a/Find (defined at x.py:1) ]]", "[[Node: a/Find = F"]
)
def test_failed_node(node):
    assert read(f"Table not initialized.\n\t {node}").node == "a/Find"


def test_unknown_message():
    assert read("Incompatible shapes: [2] vs. [3]") is None
