"""A bandit whose losses are not linear, with a kernel from scikit-learn's feature maps.

Each round offers five prices, and the best depends on the hour. Bots report huge gains.
"""

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sweep import arguments, panels, save, sweep

from hardy.online import Bandit, OnlineRegressor

ROUNDS = 3000


def trial(bots: float, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    hours, prices = rng.random((ROUNDS, 1)).repeat(5, axis=1), rng.random((ROUNDS, 5))
    truth = np.abs(prices - 0.5 - 0.4 * np.sin(2 * np.pi * hours)) ** 1.5
    is_bot = rng.random((ROUNDS, 1)) < bots
    seen = np.where(is_bot, -20 * prices, truth + rng.normal(0, 0.05, truth.shape))

    offers = np.stack([hours, prices], axis=-1)
    kernel = Nystroem(gamma=5, n_components=40, random_state=0).fit(rng.random((200, 2)))
    mapped = kernel.transform(offers.reshape(-1, 2)).reshape(ROUNDS, 5, -1)

    def regret(bandit: Bandit, contexts: np.ndarray) -> float:
        taken = []
        for offered, losses in zip(contexts, seen, strict=True):
            decision = bandit.choose(offered)
            bandit.learn(decision, losses[decision.action])
            taken.append(decision.action)
        return np.mean((truth[np.arange(ROUNDS), taken] - truth.min(axis=1))[ROUNDS // 2 :])

    return {
        "linear": regret(Bandit(), offers),
        "kernel, untrimmed": regret(Bandit(OnlineRegressor(contamination=0)), mapped),
        "kernel": regret(Bandit(), mapped),
    }


if __name__ == "__main__":
    output = arguments(__doc__, "kernel_bandit.png").output
    labels = {"title": "Pricing", "xlabel": "share of bots", "ylabel": "regret a round"}
    sweep(panels(1)[0], [0, 0.1, 0.2, 0.3], trial, seeds=3, **labels)
    save(output)
