"""Classifiers made from words, with a model that embeds both images and text."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hardy._errors import InputError
from hardy._words import quote
from hardy.deep._classifier import Classifier, apply
from hardy.deep._data import Data
from hardy.deep._encoders import UnitProjection
from hardy.deep._pretrained import PretrainedEncoder, fetch, loading
from hardy.deep.losses import sigmoid_pairs, softmax_pairs

DEFAULT = "google/siglip-base-patch16-224"
TEMPLATES = ("a photo of a {}.", "a picture of a {}.", "a drawing of a {}.")
PROMPTS_TOGETHER = 64


class Prompts(nn.Module):
    """The text half of a CLIP or SigLIP model, and the tokens of each class's prompts."""

    def __init__(self, whole: Any, tokens: Tensor) -> None:
        super().__init__()
        self.body, self.tokens = whole.text_model, nn.Buffer(tokens)  # classes, templates, length
        self.projection = UnitProjection.around(getattr(whole, "text_projection", None))
        self.logit_scale, self.logit_bias = whole.logit_scale, getattr(whole, "logit_bias", None)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.projection(self.body(input_ids=tokens).pooler_output).float()

    def drawn(self, y: Tensor) -> Tensor:
        """Embed a random prompt of each class, and each distinct prompt only once."""
        templates = self.tokens.shape[1]
        chosen = y * templates + torch.randint_like(y, templates)
        distinct, places = chosen.unique(return_inverse=True)
        return self(self.tokens.flatten(0, 1)[distinct])[places]

    def loss(self, images: Tensor, texts: Tensor) -> Tensor:
        """The model's pre-training loss. Only SigLIP has a bias."""
        logits = self.logit_scale.exp() * images @ texts.T
        if self.logit_bias is None:
            return softmax_pairs(logits)
        return sigmoid_pairs(logits + self.logit_bias)

    @torch.no_grad()
    def fill(self, head: nn.Linear) -> None:
        """Give each class the mean direction of its prompts."""
        parts = Data.of(self.tokens.flatten(0, 1).cpu()).chunks(PROMPTS_TOGETHER)
        each = torch.cat([apply(self, part) for part in parts]).unflatten(0, self.tokens.shape[:2])
        head.weight.copy_(self.logit_scale.exp().cpu() * functional.normalize(each.mean(1)))
        head.bias.fill_(0 if self.logit_bias is None else float(self.logit_bias))


class PromptedClassifier(Classifier):
    """A CLIP or SigLIP image encoder, whose head is made from the names of the classes.

    Make one with `load`. It predicts with no training, and `FLYP` fine-tunes it.
    """

    def __init__(self, encoder: nn.Module, width: int, prompts: Prompts) -> None:
        super().__init__(encoder, width, len(prompts.tokens))
        self.prompts = prompts
        prompts.fill(self.head)

    @classmethod
    def load(
        cls,
        classes: Sequence[Any],
        name: str = DEFAULT,
        templates: Sequence[str] | str = TEMPLATES,
        side: int | None = None,
    ) -> "PromptedClassifier":
        """Each class's name, with spaces for underscores, takes the place of `{}` in a template."""
        templates = check_templates(templates)
        whole, processing = fetch(name)
        if whole.config.model_type not in ("clip", "siglip"):
            raise InputError(
                f"{quote(name)} is not a CLIP or SigLIP model, so it cannot read prompts; "
                f"try {DEFAULT}."
            )
        words = [str(label).replace("_", " ") for label in classes]
        with loading(name) as library:
            tokens = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)(
                [template.replace("{}", word) for word in words for template in templates],
                # SigLIP reads its answer off the last place, so the padding must be as it learned.
                padding="max_length" if whole.config.model_type == "siglip" else "longest",
                max_length=whole.config.text_config.max_position_embeddings,
                truncation=True,
                return_tensors="pt",
            ).input_ids
        prompts = Prompts(whole, tokens.unflatten(0, (len(words), len(templates))))
        projection = UnitProjection.around(getattr(whole, "visual_projection", None))
        encoder = nn.Sequential(PretrainedEncoder.around(whole, processing, side), projection)
        width = projection.settings["outputs"] or whole.config.vision_config.hidden_size
        return cls(encoder, width, prompts).eval()

    def without_text(self) -> Classifier:
        """Return the encoder and the head alone, which is all that predicting needs."""
        plain = Classifier(self.encoder, 1, 1)
        plain.head = self.head
        return plain.train(self.training)


def check_templates(templates: Sequence[str] | str) -> list[str]:
    templates = [templates] if isinstance(templates, str) else list(templates)
    if not templates or not all("{}" in template for template in templates):
        raise InputError("Each prompt needs {} where the class goes, as in 'a photo of a {}.'")
    return templates
