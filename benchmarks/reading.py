"""Reading, joining and checking a large map, beside geopandas and libpysal alone.

    python benchmarks/reading.py [--areas 100000] [--repeats 3]

Ours reads a GeoPackage, joins a shuffled CSV of 15 columns by id, builds the design from a formula
and builds snapped contiguity. Theirs reads the same GeoPackage and builds contiguity, with no
table and no checks. Imports are not timed. The target is a ratio of at most 2.
"""

import argparse
import tempfile
import timeit
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from libpysal.graph import Graph

from spatial_liu.inputs.files import read_data
from spatial_liu.inputs.formula import design_from_formula
from spatial_liu.inputs.weights import read_weights

COVARIATES = [f"x{j}" for j in range(1, 15)]


def lattice(n: int, rng: np.random.Generator) -> np.ndarray:
    row, column = np.divmod(np.arange(n), round(n**0.5))
    return shapely.box(column, row, column + 1, row + 1)


def voronoi(n: int, rng: np.random.Generator) -> np.ndarray:
    points = shapely.multipoints(rng.uniform(0, 100_000, (n, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(points))
    return shapely.clip_by_rect(cells, 0, 0, 100_000, 100_000)


def write_files(folder: Path, shapes: np.ndarray, rng: np.random.Generator) -> None:
    ids = [f"{i:07}" for i in range(len(shapes))]
    geopandas.GeoDataFrame({"id": ids}, geometry=shapes, crs=3857).to_file(folder / "map.gpkg")
    table = pd.DataFrame(rng.normal(size=(len(ids), 15)).round(5), columns=["y", *COVARIATES])
    table.assign(id=ids).sample(frac=1, random_state=0).to_csv(folder / "table.csv", index=False)


def ours(folder: Path, rule: str) -> int:
    data = read_data(folder / "map.gpkg", folder / "table.csv", "id")
    design = design_from_formula("y ~ " + " + ".join(COVARIATES), data, id="id")
    return read_weights(rule, design, require_symmetric=True).links


def theirs(folder: Path, rule: str) -> int:
    data = geopandas.read_file(folder / "map.gpkg")
    return Graph.build_contiguity(data, rook=rule == "rook").nonzero // 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--areas", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    rng = np.random.default_rng(0)

    print("| map | rule | links | libpysal's | ours (s) | geopandas + libpysal (s) | ratio |")
    print("|---|---|---|---|---|---|---|")
    for make in (lattice, voronoi):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_files(folder, make(options.areas, rng), rng)
            for rule in ("queen", "rook"):
                jobs = [partial(job, folder, rule) for job in (ours, theirs)]
                links = [job() for job in jobs]
                seconds = [
                    min(timeit.repeat(job, "gc.enable()", number=1, repeat=options.repeats))
                    for job in jobs
                ]
                print(
                    f"| {make.__name__} | {rule} | {links[0]:,} | {links[1]:,} "
                    f"| {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[0] / seconds[1]:.2f} |"
                )


if __name__ == "__main__":
    main()
