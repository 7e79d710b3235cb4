"""Image encoders from the Hugging Face hub, or from a folder in its format."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy._errors import InputError
from hardy._extras import require
from hardy._words import quote

DEFAULT = "facebook/dinov2-small"


class PretrainedEncoder(nn.Module):
    """Takes images with values from 0 to 1, and resizes and normalises them as the model expects.

    Make one with `load`. Only safetensors weights are read, and no code from the hub is run.
    """

    def __init__(
        self,
        config: str,
        side: int,
        mean: list[float],
        std: list[float],
        pooled: bool,
        body: Any = None,
    ) -> None:
        super().__init__()
        self.settings = {"config": config, "side": side, "mean": mean, "std": std, "pooled": pooled}
        self.side, self.mean, self.std, self.pooled = side, mean, std, pooled
        if body is None:
            with _transformers() as library:
                body = library.AutoModel.from_config(
                    library.AutoConfig.for_model(**json.loads(config)), dtype=torch.float32
                )
        self.body = body

    @classmethod
    def load(cls, name: str = DEFAULT, side: int | None = None) -> "PretrainedEncoder":
        """`side` is the size that images are brought to, if not the model's own."""
        return cls.around(*fetch(name), side)

    @classmethod
    def around(
        cls, model: Any, processing: dict[str, Any], side: int | None = None
    ) -> "PretrainedEncoder":
        body = getattr(model, "vision_model", model)  # of a model that also reads text
        size = processing.get("crop_size") or processing.get("size") or 224
        own = min(filter(None, size.values())) if isinstance(size, dict) else size
        mean, std = processing.get("image_mean", [0.5] * 3), processing.get("image_std", [0.5] * 3)
        config = json.dumps(body.config.to_dict() | {"_name_or_path": ""})
        return cls(config, side or own, mean, std, processing["pooled"], body)

    def train(self, mode: bool = True) -> Self:
        """Batch norm keeps its statistics: a small batch of one domain would only spoil them."""
        super().train(mode)
        for part in self.modules():
            if isinstance(part, nn.BatchNorm2d):
                part.eval()
        return self

    def resize(self, side: int) -> None:
        self.side = self.settings["side"] = side

    def forward(self, images: Tensor) -> Tensor:
        if images.shape[2:] != (self.side, self.side):
            images = functional.interpolate(
                images, self.side, mode="bicubic", antialias=True
            ).clamp(0, 1)
        mean, std = (images.new_tensor(values)[:, None, None] for values in (self.mean, self.std))
        outputs = self.body(
            pixel_values=((images - mean) / std).contiguous(memory_format=torch.channels_last)
        )
        if self.pooled and outputs.get("pooler_output") is not None:
            return outputs.pooler_output.flatten(1)
        hidden = outputs.last_hidden_state
        return hidden[:, 0] if hidden.ndim == 3 else hidden.mean((2, 3))


def fetch(name: str) -> tuple[Any, dict[str, Any]]:
    """Return the model, and how it takes images."""
    with loading(name) as library:
        processing, _ = library.ImageProcessingMixin.get_image_processor_dict(name)
        model, loaded = library.AutoModel.from_pretrained(
            name,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
        )
    return model, processing | {"pooled": all("pooler" not in k for k in loaded["missing_keys"])}


@contextmanager
def loading(name: str) -> Iterator[Any]:
    with _transformers() as library:
        try:
            yield library
        except (OSError, ValueError, ImportError) as error:
            raise InputError(
                f"The image model {quote(name)} could not be loaded: "
                f"{str(error).strip().splitlines()[0]} "
                "Give a hub name or a folder, or the encoder 'small' to train from scratch."
            ) from error


@contextmanager
def _transformers() -> Iterator[Any]:
    """Its report of the unused classification head would only alarm."""
    require("transformers", "A pretrained encoder")
    import transformers

    logging = transformers.utils.logging
    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
