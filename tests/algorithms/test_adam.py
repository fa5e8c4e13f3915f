"""Adam and L-BFGS against other implementations, and the evidence against its closed form."""

import numpy as np
import pytest
from scipy.optimize import minimize, rosen, rosen_der
from sklearn.linear_model import BayesianRidge
from sklearn.neural_network import MLPRegressor

from tansig import Network, Objective, train
from tansig.algorithms.evidence import evidence

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(100, 2)), np.where(RNG.random((100, 8)) < 0.04, 1.0, 0.0)])
Y = np.sin(X[:, 0]) + X[:, 2]
NETWORK = Network((10, 5, 1), ("tansig", "purelin"))
START = NETWORK.initial_weights(0, "glorot")


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-6), (np.float32, 1e-3)])
def test_adam_takes_the_steps_of_scikit_learns(dtype, tolerance):
    peer = MLPRegressor(hidden_layer_sizes=5, activation="tanh", alpha=0, batch_size=100, beta_2=0.99)
    peer.set_params(learning_rate_init=0.01, epsilon=1e-14).partial_fit(X, Y)
    del peer._optimizer
    layers = NETWORK.layers(START.copy())
    peer.intercepts_, peer.coefs_ = [layer[0] for layer in layers], [layer[1:] for layer in layers]
    options = {"average": False, "epsilon": 1e-14, "quick": dtype is np.float32}
    record = train(Objective(NETWORK, X, Y, dtype=dtype), START, "adam", epochs=5, options=options)
    for _ in range(int(record.columns["steps"][-1])):
        peer.partial_fit(X, Y)
    np.testing.assert_allclose(NETWORK.predict(record.weights, X)[:, 0], peer.predict(X), atol=tolerance)


def test_an_epoch_of_adam_is_a_pass_and_another_for_the_record():
    objective = Objective(NETWORK, X.repeat(10, axis=0), np.sort(Y.repeat(10)))
    assert train(objective, START, "adam", epochs=3).columns["evaluations"] == [1, 3, 5, 7]


@pytest.mark.parametrize(("loss", "last"), [("mse", "purelin"), ("crossentropy", "softmax")])
def test_float32_agrees_with_float64(loss, last):
    network, T = Network((10, 7, 2), ("tansig", last)), np.column_stack([Y > 0, Y <= 0])
    w = 3 * network.initial_weights(0)
    double, single = (Objective(network, X, T, loss, dtype=dtype) for dtype in (np.float64, np.float32))
    assert single.value(w) == pytest.approx(double.value(w), rel=1e-4)
    np.testing.assert_allclose(single.value_and_gradient(w)[1], double.value_and_gradient(w)[1], atol=1e-3)


def test_lbfgs_needs_about_as_many_steps_as_scipys():
    class Rosenbrock:
        def value_and_gradient(self, w):
            return rosen(w), rosen_der(w)

    start = np.full(20, -0.5)
    peer = minimize(rosen, start, jac=rosen_der, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-6})
    record = train(Rosenbrock(), start, "lbfgs")
    np.testing.assert_allclose(record.weights, peer.x, atol=1e-5)
    assert record.epochs < 1.3 * peer.nit


def test_on_a_linear_model_the_evidence_is_scikit_learns_bayesian_ridge():
    inputs = RNG.normal(size=(40, 15))
    y = inputs @ RNG.normal(0, 0.3, 15) + RNG.normal(size=40)
    objective = Objective(Network((15, 1), ("purelin",)), inputs, y)
    record = train(objective, np.full(16, 0.1), evidence, epochs=200, options={"tolerance": 1e-14})
    # A prior worth two weights of precision 1 is a gamma distribution of shape 1 and rate 1.
    peer = BayesianRidge(lambda_1=1, lambda_2=1, alpha_1=0, alpha_2=0, tol=1e-12, fit_intercept=False)
    np.testing.assert_allclose(record.weights, peer.fit(np.insert(inputs, 0, 1, axis=1), y).coef_, atol=1e-4)
