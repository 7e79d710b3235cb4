"""Two ways in which aligning the inputs ruins a good model (Zhao et al., 2019).

    python examples/alignment_trap.py

On the left, one interval classifies both domains perfectly. Once they are aligned, the two errors
add up to 1 for every model. On the right, only the class shares differ, and alignment must push
rows across the boundary. `method="auto"` aligns in neither case.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from sweep import arguments, panels, save, sweep

from hardy.shift import AdaptedClassifier, zhao_lower_bound

options = arguments(__doc__, "alignment-trap.png")
left, right = panels(2)

grid = (np.arange(1000) + 0.5) / 1000
X, X_deploy = grid[:, None] - 1, grid[:, None] + 1
y, y_deploy = (np.abs(rows[:, 0] - 0.5) < 1 for rows in (X, X_deploy))
print("The interval (-1/2, 3/2) makes no mistake in either domain.")
for height, method in enumerate(("auto", "standardise", "transport")):
    model = AdaptedClassifier(DecisionTreeClassifier(), method).fit(X, y, X_deploy=X_deploy)
    print(f"{method:12} deployment error {1 - model.score(X_deploy, y_deploy):.2f}")
    left.scatter(X_deploy, np.full(1000, height), c=model.predict(X_deploy), s=30, vmin=0, vmax=1)
left.scatter(np.r_[X, X_deploy], np.full(2000, 3), c=np.r_[y, y_deploy], s=30)
left.set_yticks(range(4), ["auto", "standardise", "transport", "truth"])
left.set(title="Training on the left, deployment on the right", xlabel="x")


def trial(share: float, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    y, y_deploy = rng.random(2000) < 0.1, rng.random(2000) < share
    X, X_deploy = (rng.normal(size=(2000, 2)) + 2 * labels[:, None] for labels in (y, y_deploy))
    errors = {
        method: 1
        - AdaptedClassifier(LogisticRegression(), method)
        .fit(X, y, X_deploy=X_deploy)
        .score(X_deploy, y_deploy)
        for method in ("none", "coral", "transport", "auto")
    }
    return errors | {"floor on both errors": zhao_lower_bound([0.9, 0.1], [1 - share, share])}


labels = {"xlabel": "deployment share of a class that was 10%", "ylabel": "deployment error"}
sweep(right, (0.1, 0.3, 0.5, 0.7, 0.9), trial, title="Label shift", **labels)
save(options.output)
