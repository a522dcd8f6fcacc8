from hypothesis import given
from hypothesis import strategies as st

from nearkin.models.attest.guards.spelling import Spelling

LETTERS = "abé"
WORDS = st.text(LETTERS, min_size=1, max_size=6)


def slips(word):
    for head, tail in ((word[:i], word[i:]) for i in range(len(word) + 1)):
        yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
        yield from (head + letter + rest for letter in LETTERS for rest in (tail, tail[1:]))


@given(WORDS, st.sets(WORDS, min_size=30))
def test_guesses_are_the_known_words_that_one_slip_makes(word, known):
    known -= {word}
    guesses = Spelling(dict.fromkeys(known, 1), {}, {}).guesses(word)
    assert {guess for guess in guesses if " " not in guess} == known.intersection(slips(word))
