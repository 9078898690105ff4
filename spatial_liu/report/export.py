"""A whole analysis as a folder: tables, a GeoPackage and one HTML report."""

import warnings
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

import pandas as pd

from ..analysis.fitted import FittedModel
from ..analysis.shrinkage import Shrinkage
from ..display.formats import FORMATS, to_csv
from ..errors import InputError
from ..evaluation.runner import Runner
from ..inputs.names import choose
from ..options import Predictor, ResidualKind
from ..results.bootstrap import Bootstrap
from ..results.cross_validation import CrossValidation
from ..writing import refuse_overwriting, refuse_unwritable, staged
from . import manifest, repeat
from .findings import Findings, validated
from .impacts_section import impacts_table
from .page import page
from .reading import reading
from .risks_section import risk_columns
from .sections import sections

_TABLES = ("coefficients", "estimators", "impacts", "bootstrap", "cross_validation")
OUTPUT_FILES = (
    *(f"{name}.{suffix}" for name in _TABLES for suffix in FORMATS),
    *("predictions.csv", "predictions.gpkg", "report.html"),
)


def format_table(
    table: pd.DataFrame, format: Literal["csv", "markdown", "latex"], digits: int | None = None
) -> str:
    """Write any table as text, in which names and ids stay text.

    Parameters
    ----------
    table : pandas.DataFrame
    format : {"csv", "markdown", "latex"}
        LaTeX needs the booktabs package.
    digits : int, optional
        Significant digits; by default all in CSV, and otherwise five.

    Returns
    -------
    str
    """
    suffixes = {"csv": "csv", "markdown": "md", "latex": "tex"}
    return _formatted(table, suffixes[choose("format", format, suffixes)], digits)


def _formatted(table: pd.DataFrame, suffix: str, digits: int | None) -> str:
    """Without ``digits``, each format has its own default."""
    return FORMATS[suffix](table) if digits is None else FORMATS[suffix](table, digits)


def check_destination(folder: Path, inputs: Iterable[Path]) -> None:
    folder = folder.expanduser()
    refuse_unwritable(folder)
    refuse_overwriting((folder / name for name in OUTPUT_FILES), inputs)


def _by_site(found: Findings) -> pd.DataFrame:
    design, result = found.fit.model.design, found.result
    columns = {"response": design.y}
    interval = result.predict_interval()
    columns |= {
        f"{kind}_prediction": result.predict(kind=kind).to_numpy() for kind in get_args(Predictor)
    }
    columns |= {f"conditional_{end}": interval[end].to_numpy() for end in ("lower", "upper")}
    columns |= {
        f"{kind}_residual": result.residuals(kind).to_numpy() for kind in get_args(ResidualKind)
    }
    columns |= risk_columns(found)
    # A GeoPackage keeps some names for itself, and ignores letter case.
    taken = {*columns, "fid", "geom", "geometry", "none"}
    name = "id" if str(design.ids.name).lower() in taken else str(design.ids.name)
    return pd.DataFrame({name: design.ids.to_flat_index().astype(str), **columns})


def write_report(
    result: FittedModel | Shrinkage,
    folder: str | PathLike[str],
    *,
    bootstrap: Bootstrap | None = None,
    cross_validation: CrossValidation | None = None,
    seed: int | None = 1,
    digits: int | None = None,
    threshold: float | None = None,
    inputs: Iterable[str | PathLike[str]] = (),
) -> Path:
    """Write tables, predictions and report.html into a folder, all together or not at all.

    Parameters
    ----------
    result : Fit or Shrinkage
    folder : path
    bootstrap : Bootstrap, optional
    cross_validation : CrossValidation, optional
        Judges a Shrinkage. Without it, ten random folds are run, with ridge and the lasso too.
    seed : int, optional
        For those folds, and for the wild bootstrap that is run if the variances are unequal.
    digits : int, optional
        Of the tables' files, as in `format_table`.
    threshold : float, optional
        Of a count model's risks, as in `Fit.smoothed`.
    inputs : list of path
        Files that the page names as its data, and that must not be replaced.

    Returns
    -------
    pathlib.Path
        The report's path.
    """
    if not isinstance(result, FittedModel | Shrinkage):
        raise InputError("Pass what model.fit() or fit.shrink() returned.")
    folder, protected = Path(folder).expanduser(), [Path(path) for path in inputs]
    check_destination(folder, protected)
    est = result if isinstance(result, Shrinkage) else None
    fit = result.fit if isinstance(result, Shrinkage) else result
    if fit is None:
        raise InputError("The report needs to refit the model. Fit it with spatial_liu instead.")
    seed = Runner.of(seed).seed
    if est is not None and est.default != "ml" and cross_validation is None:
        cross_validation = validated(est, seed=seed)
    source = fit.model.design.source
    read = () if source is None else source.attrs.get("files", ())
    files = tuple(path.name for path in protected) or tuple(read)
    found = Findings(fit, est, bootstrap, cross_validation, seed, files, None, threshold)
    return write_folder(found, folder, protected, digits)


def _tables(found: Findings) -> dict[str, pd.DataFrame]:
    fit, est = found.fit, found.est
    tables = (
        found.coefficients,
        None if est is None else est.params,
        impacts_table(found) if fit.model.has_spillovers else None,
        *(None if x is None else x.table for x in (found.bootstrap, found.validation)),
    )
    return {name: table for name, table in zip(_TABLES, tables, strict=True) if table is not None}


def write_folder(found: Findings, folder: Path, protected: list[Path], digits: int | None) -> Path:
    model, sites = found.fit.model, _by_site(found)
    texts = {
        f"{name}.{suffix}": _formatted(table, suffix, digits)
        for name, table in _tables(found).items()
        for suffix in FORMATS
    }
    texts["predictions.csv"] = to_csv(sites)
    title = f"{model.title} model of {model.design.response}".replace("`", "")
    answers, body = reading(found), list(sections(found))
    footnote = f"Seed {found.seed}. Run with {repeat.versions()}."
    earlier = manifest.unchanged_files(folder, OUTPUT_FILES)
    with staged(folder, protected) as scratch:
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
        if model.design.geometry is not None:
            _write_geopackage(sites, model.design.geometry, scratch / "predictions.gpkg")
        written, head = {path.name for path in scratch.iterdir()}, manifest.tag(scratch)
        markup = page(title, answers, body, code=repeat.code(found), footnote=footnote, head=head)
        (scratch / manifest.PAGE).write_text(markup, encoding="utf-8")
    for name in earlier - written:
        (folder / name).unlink(missing_ok=True)
    return folder / manifest.PAGE


def _write_geopackage(sites: pd.DataFrame, geometry: pd.Series, path: Path) -> None:
    import geopandas

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        geopandas.GeoDataFrame(sites, geometry=geometry.array).to_file(path, layer="predictions")
