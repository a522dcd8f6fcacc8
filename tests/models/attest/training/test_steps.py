import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.special import expit, logsumexp

from nearkin.graph.searches import Pair, Product, SearchGraph
from nearkin.models.attest.encoder import unit
from nearkin.models.attest.settings import Settings
from nearkin.models.attest.training.learner import seed_everything
from nearkin.models.attest.training.losses import sigmoid_loss, softmax_loss
from nearkin.models.attest.training.network import Network
from nearkin.models.attest.training.trainer import PATIENCE, Lesson, Trainer
from nearkin.models.attest.training.walks import Walks
from nearkin.models.attest.trigrams import Vocabulary

A, P, N = np.random.default_rng(0).normal(size=(3, 4, 6))


def test_softmax_loss_leaves_out_related_pairs():
    logits = unit(A) @ unit(P).T / 0.1
    logits[0, 2] = -np.inf
    expected = np.mean(logsumexp(logits, axis=1) - logits.diagonal())
    related = np.array([[0, 1], [2, 1]])  # an anchor's own positive is never left out
    assert softmax_loss(torch.tensor(A), torch.tensor(P), related, 0.1) == pytest.approx(expected)


def test_sigmoid_loss_is_the_papers():
    true = ~np.eye(4, dtype=bool)
    expected = np.mean(
        [-np.log(expit(A[i] @ P[i])) - np.log(expit(-N[true[i]] @ A[i])).mean() for i in range(4)]
    )
    assert sigmoid_loss(*map(torch.tensor, (A, P, N)), true) == pytest.approx(expected)


def test_walks_find_another_query_with_a_common_product():
    pairs = [("a", "1", 1), ("a", "9", 50), ("b", "1", 1), ("c", "1", 128), ("lone", "2", 1)]
    graph = SearchGraph.from_pairs([Pair(*pair) for pair in pairs], [Product("9", "A title")])
    seed_everything(0)
    starts = np.zeros(4_000, np.int64)
    weighted, uniform = (np.bincount(Walks(graph, w).neighbours(starts)) for w in (True, False))
    assert weighted[2] / weighted[1] == pytest.approx(8, rel=0.2)  # 1 + log2(128)
    assert uniform[2] / uniform[1] == pytest.approx(1, rel=0.2)
    assert Walks(graph).neighbours(np.array([3])).tolist() == [3]
    assert Walks(graph).titled_products(np.array([0, 1])).tolist() == [2, -1]


def lessons(vocabulary):
    while True:
        yield Lesson(vocabulary.bags(["ab"]), lambda vectors: vectors.sum())


def test_rows_move_by_adagrad_and_unused_rows_stay():
    vocabulary = Vocabulary.of(["ab", "cd"])
    trainer = Trainer(Network(4, 3, scale=0), Settings(learning_rate=0.5))
    trainer.run([lessons(vocabulary)], range(2), "", 2)
    table = dict(zip(vocabulary.texts, trainer.network.table.weight[:, 0].tolist(), strict=True))
    moved = -0.5 * (1 + 2**-0.5)
    assert table == pytest.approx({" ab": moved, "ab ": moved, " cd": 0, "cd ": 0})


def test_training_stops_when_validation_does_and_keeps_the_best_state():
    vocabulary = Vocabulary.of(["ab"])
    trainer, states = Trainer(Network(2, 3, scale=0), Settings()), []

    def score():
        states.append(trainer.network.table.weight.clone())
        return [1, 3, 2, *[1] * 20][len(states) - 1]

    assert trainer.run_while_improving([lessons(vocabulary)], score, steps=5, rounds=20) == 10
    assert len(states) == 2 + PATIENCE
    assert torch.equal(trainer.network.table.weight, states[1])


def test_the_training_step_needs_torch_alone():
    program = (
        "import sys; from nearkin.models.attest.training import losses, trainer\n"
        "print([name for name in ('dgl', 'neo4j', 'faiss', 'numba') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
