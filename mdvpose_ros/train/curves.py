"""A run's learning curves, as a table and a picture."""

from __future__ import annotations

import csv
from pathlib import Path

from matplotlib.figure import Figure

from mdvpose_ros.io.atomic import replacing


def write(rows: list[dict[str, float]], folder: Path) -> None:
    names = list({name: None for row in reversed(rows) for name in row})
    with replacing(folder / "curves.csv") as path, path.open("w", newline="") as file:
        table = csv.DictWriter(file, names)
        table.writeheader()
        table.writerows(rows)
    figure = Figure(figsize=(11, 4), layout="constrained")
    training, validation = figure.subplots(1, 2)
    training.set(xlabel="step", title="training losses")
    validation.set(xlabel="step", title="validation, mm")
    for name in names[1:]:
        if name != "uncertainty":  # a log-likelihood, on a scale of its own
            axes = validation if name.endswith("_mm") else training
            steps, values = zip(*((r["step"], r[name]) for r in rows if name in r), strict=True)
            axes.semilogy(steps, values, ".-", label=name)
            axes.legend()
    with replacing(folder / "curves.png") as path:
        figure.savefig(path)
