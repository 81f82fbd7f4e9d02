"""Draws the first table of docs/performance.md as docs/performance.svg."""

import itertools
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

DOCS = Path(__file__).parent.parent / "docs"


def first_table():
    lines = (DOCS / "performance.md").read_text("utf-8").splitlines()
    lines = itertools.dropwhile(lambda line: not line.startswith("|"), lines)
    header, _, *rows = (
        [cell.strip(" ×*") for cell in line.strip("|").split("|")]
        for line in itertools.takewhile(bool, lines)
    )
    return header[2:], {row[0]: [float(cell) for cell in row[1:]] for row in rows}


def main():
    peers, rows = first_table()
    ours, *ratios = np.array(list(rows.values())).T
    speeds = {"keras-tokenize": ours} | {p: ours / r for p, r in zip(peers, ratios, strict=True)}
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "chart"}
    figure, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
    for (name, speed), marker in zip(speeds.items(), "osD^vx", strict=False):
        axes.plot(speed, list(rows), marker, label=name, markersize=9 if speed is ours else 5)
    axes.set(xscale="log", xlabel="GPT-2, MB/s on one thread")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(speeds), frameon=False)
    figure.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
