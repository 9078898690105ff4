"""What ``fit`` and ``demo`` do with a fit: shrink it, judge it, and print or write the result."""

import json
import shlex
from pathlib import Path
from typing import Any

import click

from ..analysis.fit import Fit
from ..analysis.impacts import KINDS
from ..errors import InputError
from ..report.export import write_folder
from ..report.findings import Findings, validated
from ..report.terminal import terminal_text
from .shared_options import plain, running, with_options

output_options = with_options(
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Write tables, a GeoPackage and report.html here.",
    ),
    click.option("--digits", type=click.IntRange(1, 17), help="Significant digits of the tables."),
    click.option("--detail", is_flag=True, help="Print every estimator and check."),
)


def analyse(
    fitted: Fit,
    shrinking: dict[str, Any],
    folds: dict[str, Any],
    options: dict[str, Any],
    inputs: list[Path],
    files: tuple[str, ...],
) -> None:
    """Nothing is printed or written until every step has succeeded."""
    if options["reselect"] and options["bootstrap"] is None:
        raise InputError("--reselect applies to the bootstrap. Add --bootstrap N.")
    if not fitted.problem.slopes.any() and not shrinking:
        shrinking = {"estimators": "ml"}
    est = fitted.shrink(**shrinking, progress=running(options)["progress"])
    bootstrap = validation = None
    if options["bootstrap"] is not None:
        bootstrap = est.bootstrap(
            options["bootstrap"], reselect=options["reselect"], **running(options)
        )
    if folds or (options["out"] and est.default != "ml"):
        validation = validated(est, **folds, **running(options))
    command = shlex.join(["spatial-liu", *click.get_current_context().obj])
    found = Findings(
        fitted,
        est,
        bootstrap,
        validation,
        options["seed"],
        files,
        command,
        options.get("threshold"),
    )
    if options["as_json"]:
        text = json.dumps(plain(_record(found)))
    else:
        detail = options["detail"] or bool(options.get("estimators"))
        text = terminal_text(found, detail, options["digits"])
    if options["out"]:
        report = write_folder(found, options["out"].expanduser(), inputs, options["digits"])
        click.echo(f"Wrote {report} and the tables beside it.", err=True)
    click.echo(text)


def _record(found: Findings) -> dict[str, Any]:
    fitted, est, bootstrap, validation = found.fit, found.est, found.bootstrap, found.validation
    scalars = (
        "n",
        "rho",
        "rho_se",
        "sigma2",
        "loglik",
        "aic",
        "aicc",
        "cov_type",
        "bic",
        "method",
        "params",
        "std_errors",
    )
    record = {name: getattr(fitted, name) for name in scalars}
    neighbours = fitted.model.neighbours
    record["unobserved"] = len(fitted.model.design.y) - fitted.n
    record["graph"] = neighbours and neighbours.describe()
    if fitted.model.sample.ratio is not None:
        record["ratios"] = fitted.ratios().T
    if fitted.model.has_spillovers:
        record["impacts"] = found.impacts.T
        if est is not None:
            record["shrunken_impacts"] = est.impacts()[list(KINDS)].T
    if est is not None:
        record["estimators"] = est.params
        record |= {
            name: getattr(est, name)
            for name in ("dropped", "phi", "d", "d_sub", "statistic", "pvalue")
        }
        record["test_pvalue"] = est.test and est.test.pvalue
    for name, study in {"bootstrap": bootstrap, "cross_validation": validation}.items():
        if study is not None:
            record |= {name: study.table.T, f"{name}_failed": study.failed}
    return record
