"""Run cells into the rows of a tidy table, keeping finished cells for a later run."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..writing import write_text
from .cells import Cell, Scores
from .replicate import Runner, split

CHECKPOINT_FORMAT = 1

Row = dict[str, Any]


def _rows(cell: Cell, scores: Scores, reps: int) -> list[Row]:
    baseline = cell.estimators.index(cell.baseline)
    efficiency, efficiency_se = scores.kept.efficiency(baseline)
    efficiency_all, efficiency_all_se = scores.every.efficiency(baseline)
    columns = {
        "mse": scores.kept.mean,
        "efficiency": efficiency,
        "efficiency_se": efficiency_se,
        "efficiency_all": efficiency_all,
        "rejection_rate": scores.rejections.mean,
        "mse_se": scores.kept.standard_error(),
        "efficiency_all_se": efficiency_all_se,
        "rejection_rate_se": scores.rejections.standard_error(),
        "failed": reps - scores.kept.replicates,
    }
    values = {name: np.broadcast_to(x, efficiency.shape).tolist() for name, x in columns.items()}
    return [
        {**cell.labels, "delta": delta, "estimator": estimator}
        | {name: column[i][j] for name, column in values.items()}
        for i, delta in enumerate(cell.deltas)
        for j, estimator in enumerate(cell.estimators)
    ]


def checkpoint_file(folder: Path, cell: Cell, reps: int, seed: int) -> Path:
    """Named after all that decides the cell's rows, so runs can share a folder."""
    recipe = json.dumps([asdict(cell), reps, seed], sort_keys=True)
    return folder / f"cell-{hashlib.sha256(recipe.encode()).hexdigest()[:20]}.json"


def _load(path: Path) -> list[Row]:
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        if stored["format"] == CHECKPOINT_FORMAT:
            return stored["rows"]
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{path} is not a checkpoint that this version reads. Delete it and rerun.")


def run_cells(cells: Sequence[Cell], reps: int, runner: Runner, folder: Path | None) -> list[Row]:
    paths = [folder and checkpoint_file(folder, cell, reps, runner.seed) for cell in cells]
    rows = {k: _load(path) for k, path in enumerate(paths) if path and path.exists()}
    jobs = {
        k: (cell, split(reps, cell.replicate_cells))
        for k, cell in enumerate(cells)
        if k not in rows
    }
    with closing(runner.run(list(jobs.values()))) as outcomes:
        for k, (cell, chunks) in jobs.items():
            rows[k] = _rows(cell, reduce(Scores.plus, islice(outcomes, len(chunks))), reps)
            if path := paths[k]:
                write_text(path, json.dumps({"format": CHECKPOINT_FORMAT, "rows": rows[k]}))
        next(outcomes, None)
    return [row for k in range(len(cells)) for row in rows[k]]
