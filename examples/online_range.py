"""Online regression with a fifth of the responses corrupted, as their range grows.

Gradient descent's error grows with the square of the range. A trimmed fit's is set by the noise.
"""

import numpy as np
from sklearn.linear_model import SGDRegressor
from sweep import arguments, panels, save, sweep

from hardy.online import OnlineRegressor

ROUNDS, BATCH = 20_000, 500


def trial(size: float, seed: int, factor: float) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((ROUNDS, 20))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    truth = size * X @ X[0]
    y = (truth + rng.normal(0, 0.1, ROUNDS)) * np.where(rng.random(ROUNDS) < 0.2, factor, 1)
    models = {
        "gradient descent": SGDRegressor(alpha=0, eta0=0.1, random_state=0),
        "Huber descent": SGDRegressor("huber", alpha=0, eta0=0.3 * size, random_state=0),
        **{f"hardy, {m}": OnlineRegressor(m) for m in ("refit", "gradient", "cutting-plane")},
    }
    errors = dict.fromkeys(models, 0.0)
    for rows in np.arange(ROUNDS).reshape(-1, BATCH):
        for name, model in models.items():
            if rows[0] >= ROUNDS / 2:
                errors[name] += np.sum((model.predict(X[rows]) - truth[rows]) ** 2) / (ROUNDS / 2)
            model.partial_fit(X[rows], y[rows])
    return errors


if __name__ == "__main__":
    output = arguments(__doc__, "online_range.png").output
    for panel, (title, factor) in zip(panels(2), {"Zeroed": 0, "Negated": -1}.items(), strict=True):
        sweep(
            panel,
            [1, 10, 100, 1000, 10_000],
            lambda size, seed, factor=factor: trial(size, seed, factor),
            seeds=3,
            title=title,
            xlabel="largest response",
            ylabel="clean squared error",
            xscale="log",
            yscale="log",
        )
    save(output)
