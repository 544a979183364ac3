import itertools
import re

import pytest

from tfdoctor.errors.literals import may_match

PATTERNS = ["ab", "ab?c", "ab*", "a|bc", "(a|b)c", "a(?:bc)?", "[a|(]b", r"a\|b", "ab{0,2}c"]
PATTERNS += ["(?i)AB", r"\x61b", "a.+c", "a(?!bc)", "^ab$", "ab+?c", r"\(a|b", "[]a]c"]
TEXTS = ["".join(text) for size in range(5) for text in itertools.product("abc|(", repeat=size)]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_no_match_is_ruled_out(pattern):
    matching = [text for text in TEXTS if re.search(pattern, text)]
    assert matching
    assert all(may_match(pattern, text) for text in matching)


def test_text_without_the_plain_words_is_ruled_out():
    assert not may_match(r"Key (\S+) not found in checkpoint|No such file", "Key a is closed")
