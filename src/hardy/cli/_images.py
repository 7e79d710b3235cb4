"""`hardy adapt`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hardy.cli._terminal import Folder, Seed, say, working


def adapt(
    source: Annotated[Path, Argument(help="Labelled images: a subfolder for each class.")],
    deploy: Annotated[Path, Argument(help="Unlabelled images from where the model will run.")],
    output: Folder,
    encoder: Annotated[
        str, Option(metavar="NAME", help="small, or a Hugging Face model's name or folder.")
    ] = "auto",
    method: Annotated[
        str, Option(metavar="NAME", help="Such as dann, simclr+sentry, lp-ft or zero-shot.")
    ] = "auto",
    fine_tune: Annotated[
        bool, Option("--fine-tune", help="Fine-tune a pretrained encoder first.")
    ] = False,
    wise: Annotated[
        float | None,
        Option(metavar="A", min=0, max=1, help="The share of fine-tuning to keep (WiSE-FT)."),
    ] = None,
    prompt: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="For zero-shot and flyp, such as 'a photo of a {}.'"),
    ] = None,
    augment: Annotated[
        str, Option(metavar="NAME", help="The views to train on, as the ranking names them.")
    ] = "auto",
    also_source: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Another labelled domain.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(metavar="DIR", help="More images to pre-train on.")
    ] = None,
    rank: Annotated[bool, Option("--rank", help="Rank augmentations for these domains.")] = False,
    labelled: Annotated[
        Path | None,
        Option(metavar="DIR", help="A few labelled deployment images, to score and rank by."),
    ] = None,
    steps: Annotated[
        int | None, Option(metavar="N", min=1, help="Of each stage of training.")
    ] = None,
    side: Annotated[
        int | None, Option(metavar="N", min=16, max=1024, help="The pixels to resize to.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train on labelled images, and adapt to unlabelled ones. Run it again to resume."""
    with working():
        from hardy.jobs import images

        options = images.AdaptOptions(
            encoder,
            method,
            fine_tune,
            wise,
            prompt,
            augment,
            unlabelled or [],
            rank,
            labelled,
            steps,
            side,
            seed,
        )
        told = images.adapt([source, *(also_source or [])], deploy, output, options)
    say(*told)
