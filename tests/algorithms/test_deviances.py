"""With no hidden layer, the gradient methods and the Gauss-Newton family find scikit-learn's GLM."""

import numpy as np
import pytest
from sklearn.linear_model import TweedieRegressor

from tansig import Network, Objective, train


@pytest.mark.parametrize("algorithm", ["trainscg", "trainbfg", "newton", "gauss-newton", "trainlm"])
@pytest.mark.parametrize(("loss", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_a_network_without_hidden_units_is_a_glm(algorithm, loss, power):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(500, 3)), rng.random(500)
    mean = np.exp(0.3 + X @ [0.5, -0.3, 0])
    y = rng.gamma(2, mean / 2) if loss == "gamma" else rng.poisson(mean)
    glm = TweedieRegressor(power=power, alpha=0, solver="newton-cholesky", tol=1e-12).fit(X, y, weights)
    objective = Objective(Network((3, 1), ("exp",)), X, y, loss, weights)
    record = train(objective, np.zeros(4), algorithm, min_grad=1e-9)
    np.testing.assert_allclose(record.weights, [glm.intercept_, *glm.coef_], rtol=0, atol=1e-6)
