import numpy as np
from scipy.sparse import random_array
from sklearn.linear_model import Ridge

from nearkin.models.attest.training.teacher import ridge


def test_ridge_agrees_with_an_exact_solver():
    rng = np.random.default_rng(0)
    inputs, targets = random_array((60, 20), density=0.2, rng=rng).tocsr(), rng.random((60, 3))
    exact = Ridge(0.5, fit_intercept=False, solver="svd").fit(inputs.toarray(), targets)
    np.testing.assert_allclose(ridge(inputs, targets, 0.5), exact.coef_.T, atol=1e-4)
