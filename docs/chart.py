"""Draw the README's chart from the tables in benchmarks.md: `python docs/chart.py`."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

DOCS = Path(__file__).parent
OURS, PEERS = "#1f6fb2", "#9aa5b1"


def table_under(heading: str) -> list[list[str]]:
    text = (DOCS / "benchmarks.md").read_text(encoding="utf-8").split(f"\n## {heading}\n")[1]
    table = next(part for part in text.strip().split("\n\n") if part.startswith("|"))
    return [line.replace("`", "").strip("| ").split(" | ") for line in table.splitlines()[2:]]


def draw_speed(ax: Axes) -> None:
    rows = table_under("Speed")[::-1]
    names = [f"{row[0].replace(', ', chr(10), 1)}, k={row[1]}" for row in rows]
    bars = ax.barh(names, [float(row[4].rstrip("x")) for row in rows], color=OURS, height=0.6)
    ax.bar_label(bars, [f"{row[4]} ({row[3].split(', ')[1]})" for row in rows], padding=4)
    ax.axvline(1, color=PEERS)
    ax.margins(x=0.45)
    ax.set(title="Speed", xlabel="times as fast as the fastest peer, over 20 iterations")


def draw_quality(ax: Axes) -> None:
    for name, gap, _, _, seconds in table_under("Quality"):
        point, color = (float(seconds), float(gap.rstrip("%"))), OURS if "cent" in name else PEERS
        ax.scatter(*point, color=color, s=60)
        ax.annotate(name, point, (7, 0), textcoords="offset points", va="center")
    ax.set(
        xscale="log", yscale="log", xlim=(0.3, 20_000), title="Quality, on 165 classic instances"
    )
    ax.set(xlabel="seconds for all", ylabel="mean gap to the best known SSE")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_major_formatter("{x:g}%")
    ax.margins(y=0.1)


if __name__ == "__main__":
    figure = Figure((11, 3.9), layout="constrained")
    for draw, ax in zip((draw_speed, draw_quality), figure.subplots(1, 2), strict=True):
        draw(ax)
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "peers.png", dpi=90)
