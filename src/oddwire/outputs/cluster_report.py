"""A clustering as one HTML file that loads nothing else."""

import io
from base64 import b64encode
from math import isqrt

import numpy as np
import polars as pl
from matplotlib import colormaps, image
from matplotlib.colors import to_hex
from scipy.cluster.hierarchy import dendrogram

from oddwire.errors import printable
from oddwire.outputs.cluster_text import cards, headlines
from oddwire.outputs.pages import render_page
from oddwire.outputs.plotting import GREY, Plot, drawing
from oddwire.similarity.clustering import Clustering
from oddwire.similarity.embedding import coordinates
from oddwire.similarity.shared import masked
from oddwire.similarity.space import some
from oddwire.similarity.symbols import symbols

MOST_CARDS, MOST_RUNS, MOST_IMAGES, MOST_NAMES = 40, 6, 6, 50
MOST_POINTS, MOST_LEAVES, MOST_NAMED_LEAVES, NAME_LENGTH = 600, 300, 40, 32
SIDE, GREYS = 64, 16  # too coarse to read bytes back from
COLOURS = [to_hex(colormaps["tab10"](at)) for at in range(10) if at != 7]  # 7 is grey, the colour of no cluster


def _colour(cluster: int | None) -> str:
    return GREY if cluster is None else COLOURS[(cluster - 1) % len(COLOURS)]


def _picked(result: Clustering, most: int) -> tuple[pl.DataFrame, str]:
    """One sample for each of some points, and a sentence that says so."""
    placed = result.members.with_columns(result.samples["point"]).drop_nulls("point").unique("point", keep="first")
    caption = f" Shown: {most} of {len(placed):,} distinct samples, picked at random." * (len(placed) > most)
    return placed.sort("point")[some(np.arange(len(placed)), most)], caption


def _map(result: Clustering) -> Plot:
    picked, caption = _picked(result, MOST_POINTS)
    points = coordinates(result.space.part(picked["point"].to_numpy()).matrix, 2)
    plot = Plot("Map", f"Classical MDS, in which unlike clusters can overlap. Grey samples join none.{caption}")
    with drawing(plot, "", "", (5.4, 5)) as axes:
        axes.scatter(points[:, 0], points[:, 1], c=[*map(_colour, picked["cluster"])], s=22, alpha=0.7, linewidths=0)
        for cluster in picked["cluster"].drop_nulls().unique().sort().head(len(COLOURS)):
            middle = np.median(points[picked["cluster"].eq_missing(cluster).to_numpy()], axis=0)
            axes.annotate(
                str(cluster), tuple(middle), xytext=(7, 5), textcoords="offset points", weight="bold", size=11
            )
        axes.set(xticks=[], yticks=[])
    return plot


def _tree(result: Clustering) -> Plot:
    picked, caption = _picked(result, MOST_LEAVES)
    tree = result.space.part(picked["point"].to_numpy()).tree if result.own_tree is None else result.own_tree
    tree = np.add(tree, [0, 0, 1e-6, 0])  # one of no height has no axis
    clusters = picked["cluster"].to_list()
    for one, other in tree[:, :2].astype(int):
        clusters.append(clusters[one] if clusters[one] == clusters[other] else None)
    names = [printable(name)[-NAME_LENGTH:] for name in picked["sample"]]
    with drawing(plot := Plot("Tree", f"The dashed line is the threshold.{caption}"), "Distance", "", (5.4, 5)) as axes:
        options = {"labels": names, "no_labels": len(names) > MOST_NAMED_LEAVES, "leaf_font_size": 7}
        dendrogram(tree, orientation="right", link_color_func=lambda node: _colour(clusters[node]), ax=axes, **options)
        for lines in axes.collections:
            lines.set_linewidth(0.9)
        axes.axvline(result.threshold.value, color=GREY, linestyle="--", linewidth=1)
        axes.grid(False)
    return plot


def _image(content: pl.Series) -> str:
    values = symbols(content).astype(np.uint8)
    side = min(isqrt(max(len(values), 1) - 1) + 1, SIDE)
    cell = max(-(-len(values) // side**2), 1)
    pixels = np.pad(values, (0, cell * side**2 - len(values))).reshape(side, side, cell).mean(axis=2) // (256 // GREYS)
    image.imsave(file := io.BytesIO(), pixels, vmin=0, vmax=GREYS - 1, cmap="gray", metadata={"Software": ""})
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"


def _images(members: pl.DataFrame) -> list[tuple[str, str]]:
    shown = members.filter(pl.col("content").hash().is_first_distinct()).head(MOST_IMAGES)
    contents = masked(shown["content"])
    return [(name, _image(contents[row : row + 1])) for row, name in enumerate(shown["sample"])]


def cluster_report(result: Clustering) -> bytes:
    return render_page(
        "clusters.html",
        headlines=headlines(result),
        plots=[_map(result), _tree(result)] if len(result.space) > 1 else [],
        cards=[(card, _colour(card.cluster), _images(card.members)) for card in cards(result, MOST_CARDS, MOST_RUNS)],
        clusters=len(result.clusters),
        alone=result.members.filter(pl.col("cluster").is_null()),
        most_names=MOST_NAMES,
    )
