"""`hardy adapt`, and `hardy predict` on a folder. They import PyTorch only when they run."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from hardy import __version__, tables
from hardy._choices import check_choice
from hardy._errors import InputError
from hardy._files import check_outputs, replacing
from hardy._progress import announce
from hardy._words import count, quote
from hardy.report import adaptation_summary, as_json, page
from hardy.store import write_model

if TYPE_CHECKING:
    from hardy.deep import AdaptedNetwork

OUTPUTS = ("model.hardy", "predictions.csv", "report.html", "report.json")
CHECKPOINTS = "checkpoints"


@dataclass(frozen=True)
class AdaptOptions:
    encoder: str
    method: str
    fine_tune: bool
    wise: float | None
    prompts: list[str] | None
    augment: str
    unlabelled: list[Path]
    rank: bool
    labelled: Path | None
    steps: int | None
    side: int | None
    seed: int


def adapt(sources: list[Path], deploy: Path, folder: Path, options: AdaptOptions) -> list[str]:
    """Write the model, its predictions and the report. Return what to tell the user."""
    outputs = [folder / name for name in OUTPUTS]
    check_outputs([*outputs, folder / CHECKPOINTS / "any"], [])
    for path in filter(None, [*sources, deploy, *options.unlabelled, options.labelled]):
        if not path.is_dir():
            raise InputError(f"{path} is not a folder; give a folder of images.")
        if folder.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{folder} is inside {path}, among the images; choose another -o.")
    announce("Loading PyTorch")
    from hardy import deep
    from hardy.deep.connectivity import CANDIDATES, check_labelled, review_folders

    check_choice("--augment", options.augment, "auto", *CANDIDATES)
    if options.labelled:
        check_labelled(options.labelled, sources)
    model = deep.AdaptedNetwork(
        options.encoder,
        options.method.lower(),
        frozen=False if options.fine_tune else "auto",
        wise=options.wise,
        prompts=options.prompts,
        augment=CANDIDATES.get(options.augment, "auto"),
        steps=options.steps,
        side=options.side,
        checkpoints=folder / CHECKPOINTS,
        random_state=options.seed,
    ).fit(sources, X_deploy=deploy, unlabelled=options.unlabelled)
    review = review_folders(model, sources, deploy, options.labelled, options.rank)
    if not deep.accelerator().is_main_process:
        return []

    announce("Writing the model and the report")
    report, lines = model.report_, adaptation_summary(model.report_, review)
    figures = {
        "hardy": __version__,
        "rows": sum(report.source_counts),
        "columns": [],
        **asdict(report),
        **asdict(review),
    }
    del figures["files"]
    with replacing(*outputs) as (stored, predictions, html, data):
        write_model(model, stored)
        tables.write_table([_columns(model, report.files, model.deployed_)], predictions)
        names = {
            "source": ", ".join(path.resolve().name for path in sources),
            "deploy": deploy.resolve().name,
        }
        html.write_text(
            page("adapt.html", report=report, review=review, lines=lines, **names), "utf-8"
        )
        data.write_text(json.dumps(as_json(figures), indent=1), "utf-8")
    deep.clear_checkpoints(folder / CHECKPOINTS)
    found = [f"  {finding.severity:8}{finding.message}" for finding in report.findings]
    return [*lines, *found, f"Open {folder / 'report.html'}"]


def predict_images(model: "AdaptedNetwork", folder: Path, output: Path) -> list[str]:
    from hardy.deep import ImageFolder

    images = ImageFolder.read(folder, model.side_)
    columns = _columns(model, images.files, model.predict_proba(images))
    with replacing(output) as (draft,):
        tables.write_table([columns], draft, output.suffix)
    skipped = [f"Skipped {quote(name)}: {why}." for name, why in images.skipped.items()]
    return [*skipped, f"Wrote {count(len(images), 'prediction')} to {output}"]


def _columns(model: "AdaptedNetwork", files: list[str], chances: Any) -> tables.Columns:
    return {"file": pl.Series(files)} | tables.prediction_columns(model.classes_, chances)
