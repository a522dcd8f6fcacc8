import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nearkin.graph.text import normal_form

TRICKY = "aAİıẞßΣςǅﬁ①Ａ´¨\u0301\u0307\u0323\u0345 \t\n\xa0\u2003\u3000\x1c"
texts = st.text() | st.text(TRICKY)


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        ("  Red\tSHOES \n", "red shoes"),
        ("ＴＶ\u3000５５", "tv 55"),
        ("Ku\u0308hlbox", "kühlbox"),
        ('Straße #2, 3/4"', 'straße #2, 3/4"'),
    ],
)
def test_only_case_width_and_spacing_change(typed, normal):
    assert normal_form(typed) == normal


@given(texts)
@example("J\u030c")
def test_a_normal_form_is_its_own(text):
    normal = normal_form(text)
    assert normal_form(normal) == normal
    assert unicodedata.is_normalized("NFKC", normal)
    assert normal.split(" ") == (normal.split() or [""])


@given(texts, st.sampled_from(["NFC", "NFD", "NFKC", "NFKD"]))
def test_equivalent_spellings_merge(text, form):
    assert normal_form(f" {unicodedata.normalize(form, text)}\n") == normal_form(text)
