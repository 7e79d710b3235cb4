"""Summarise the study of tree_study.toml against LightGBM, and draw its frontiers.

python benchmarks/tree_study.py OUTPUT_FOLDER frontiers.png
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from scipy import stats

from hardy.study._choosing import best_by, merit

DRAWN = ("LightGBM", "XGBoost", "MLP")  # with the trees under each objective

folder, picture = map(Path, sys.argv[1:])
chosen = best_by(pl.read_parquet(folder / "results.parquet"), merit("valid_worst_group"))
worst = chosen.pivot("method", index=["table", "seed"], values="test_worst_group")
print("| Method |", " | ".join(worst["table"].unique(maintain_order=True)), "| Over LightGBM |")
gains = {
    method: 100 * (worst[method] - worst["LightGBM"]).to_numpy() for method in worst.columns[2:]
}
for method, gain in sorted(gains.items(), key=lambda item: -item[1].mean()):
    means = 100 * worst.group_by("table", maintain_order=True).mean()[method]
    margin = stats.t.ppf(0.975, len(gain) - 1) * stats.sem(gain)
    print(
        f"| {method} |",
        *(f"{mean:.1f} |" for mean in means),
        f"{gain.mean():+.1f} ± {margin:.1f} |",
    )

figure, panels = plt.subplots(2, 4, figsize=(13, 6), layout="constrained")
for panel, table in zip(
    panels.flat, json.loads((folder / "report.json").read_text())["tables"], strict=False
):
    curves = {
        m: c for m, c in table["frontiers"]["worst_group"].items() if m in DRAWN or "trees" in m
    }
    for method, curve in curves.items():
        marker = "s" if method in DRAWN else "o"
        panel.plot(
            *100 * np.array([curve["x"], curve["y"]]), marker=marker, ms=4, lw=1, label=method
        )
    panel.set(title=table["name"], xlabel="average accuracy (%)", ylabel="worst group (%)")
panels[-1, -1].legend(*panel.get_legend_handles_labels(), loc="center", frameon=False)
panels[-1, -1].axis("off")
figure.savefig(picture, dpi=80)
