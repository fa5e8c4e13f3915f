import numpy as np

from tansig import Network, Objective, train


def noisy_problem(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3))
    network = Network((3, 5, 1), ("tansig", "purelin"))
    objective = Objective(network, X, np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=rows))
    return objective, network.initial_weights(0, "glorot")


def test_it_ends_as_low_as_trainlm_and_every_step_lowers_the_exact_error():
    objective, w0 = noisy_problem(8000)
    record = train(objective, w0, "sampled-lm", epochs=60, options={"sample_size": 256})
    assert record.history["sample"].iloc[0] == 256
    assert (record.history.perf.diff().dropna() < 0).all()
    assert record.history.perf.iloc[-1] == objective.value(record.weights)
    assert (
        record.history.perf.iloc[-1] < 1.02 * train(objective, w0, "trainlm", epochs=60).history.perf.iloc[-1]
    )


def test_a_sample_that_is_too_small_grows():
    record = train(*noisy_problem(2000), "sampled-lm", epochs=30, options={"sample_size": 2})
    assert record.history["sample"].iloc[-1] > 20
