"""Can the default rewrites be trusted? Calibration, the guards' cost, gibberish and typos.

python -m benchmarks.trust [--data home-depot best-buy-xbox] [--seed 0] [--sample 100]
"""

import argparse
import random
import re
from collections.abc import Iterator
from string import ascii_lowercase

from nearkin.graph.searches import SearchGraph
from nearkin.models.attest.evaluation import Trial
from nearkin.models.attest.guards.shop import Guards
from nearkin.models.attest.reliability import reliability
from nearkin.models.attest.rewriter import Rewriter
from nearkin.models.attest.settings import Settings

from .attest_data import whole_log
from .common import print_table

STRINGS = 2_000
FREQUENT = 500  # the busiest known queries
TYPOS_EACH = 4


def gibberish_refused(rewriter: Rewriter, rng: random.Random) -> float:
    """One to three words of 3 to 12 random letters."""

    def word() -> str:
        return "".join(rng.choices(ascii_lowercase, k=rng.randint(3, 12)))

    strings = [" ".join(word() for _ in range(rng.choice((1, 1, 2, 3)))) for _ in range(STRINGS)]
    return sum(not answer.rewrites for answer in rewriter.rewrite(strings)) / STRINGS


def typos(known: SearchGraph, rng: random.Random) -> Iterator[tuple[str, str]]:
    """(typo, original): a letter dropped, added, changed or swapped in a word of three or more."""
    for row in (-known.query_counts).argsort(kind="stable")[:FREQUENT]:
        query = known.queries[row]
        words = list(re.finditer("[a-z]{3,}", query))
        for _ in range(TYPOS_EACH if words else 0):
            start, end = rng.choice(words).span()
            i, letter = rng.randrange(start, end), rng.choice(ascii_lowercase)
            j = min(i, end - 2)
            typo = rng.choice(
                [
                    query[:i] + query[i + 1 :],
                    query[:i] + letter + query[i:],
                    query[:i] + letter + query[i + 1 :],
                    query[:j] + query[j + 1] + query[j] + query[j + 2 :],
                ]
            )
            if typo != query:
                yield typo, query


def typos_mended(rewriter: Rewriter, known: SearchGraph, rng: random.Random) -> float:
    typed, meant = zip(*typos(known, rng), strict=True)
    answers = zip(rewriter.rewrite(typed), meant, strict=True)
    return sum(any(r.query == query for r in a.rewrites) for a, query in answers) / len(typed)


def report(name: str, rewriter: Rewriter, trial: Trial, seed: int, sample: int) -> None:
    figures, rng = reliability(rewriter, trial.known, trial.all_held_out), random.Random(seed)
    both = figures["guarded"], figures["raw"]
    rows = {
        "Queries answered": [f["by_minimum"][0]["coverage"] for f in both],
        "Precision of the first rewrite": [f["by_minimum"][0]["precision"] for f in both],
        "Precision of all rewrites": [f["precision"] for f in both],
        "Rewrites a query": [f["rewrites_per_query"] for f in both],
        "Recall of products": [f["recall"] for f in both],
        "Expected calibration error": [f["calibration_error"] for f in both],
    }
    for precision in both[0]["coverage_at_precision"]:
        rows[f"Coverage at precision {precision}"] = [
            f["coverage_at_precision"][precision] for f in both
        ]
    rows["Random strings abstained on"] = [gibberish_refused(rewriter, rng)]
    rows["Typos that get the original"] = [typos_mended(rewriter, trial.known, rng)]
    print_table(
        [f"{name}, {figures['queries']:,} held-out queries", "Default", "--raw"],
        ([label, *(f"{value:.3f}" for value in values)] for label, values in rows.items()),
    )
    answers = rewriter.rewrite(trial.all_held_out.queries) if sample else []
    pairs = [(answer.query, rewrite) for answer in answers for rewrite in answer.rewrites]
    for query, rewrite in rng.sample(pairs, min(sample, len(pairs))):
        print(f"{rewrite.confidence:.2f}  {query} -> {rewrite.query}")


def main() -> None:
    from nearkin.models.attest.training.recipe import Recipe

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=["home-depot", "best-buy-xbox"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sample", type=int, default=0, help="rewrites to print, for reading")
    asked = parser.parse_args()
    for name in asked.data:
        trial = Trial(whole_log(name), asked.seed)
        model = Recipe(Settings(seed=asked.seed)).train(trial.known)
        report(name, Rewriter(model, Guards.learn(trial.known)), trial, asked.seed, asked.sample)


if __name__ == "__main__":
    main()
