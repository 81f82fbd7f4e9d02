"""Draws the table of GPT-2 beside its peers."""

import matplotlib.pyplot as plt


def draw(header, rows, path):
    """Each row is a kind of text and then each tokenizer's MB/s, ours first."""
    kinds, *columns = zip(*rows, strict=True)
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "chart"}
    figure, axes = plt.subplots(figsize=(8, 4), layout="constrained")
    for name, cells, marker in zip(header[1:], columns, "osD^vx", strict=False):
        speeds = [float(cell.rstrip("*")) for cell in cells]
        size = 9 if name == header[1] else 5
        axes.plot(speeds, kinds, marker, label=name.strip("`"), markersize=size)
    axes.set(xscale="log", xlabel="GPT-2, MB/s on one thread")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=len(columns), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
