"""The losses of adaptation and pre-training, as functions of tensors for use in any loop."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

__all__ = [
    "adversarial_offset",
    "committee_entropy",
    "entropy",
    "gradient_penalty",
    "info_nce",
    "irm_penalty",
    "mmd",
    "nt_xent",
    "reverse_gradient",
    "sinkhorn",
    "spectral_loss",
    "swav_loss",
    "vat_loss",
]

BANDWIDTHS = (0.25, 0.5, 1, 2, 4)


def reverse_gradient(values: Tensor, weight: float | Tensor = 1.0) -> Tensor:
    """Return the same values, with their gradient multiplied by `-weight` on the way back."""
    fixed = values.detach()
    return fixed - weight * (values - fixed)


def entropy(logits: Tensor) -> Tensor:
    """Return each row's entropy."""
    logs = logits.log_softmax(-1)
    return -(logs.exp() * logs).sum(-1)


def mmd(first: Tensor, second: Tensor, kernel: Callable[[Tensor], Tensor] | None = None) -> Tensor:
    """Return the squared maximum mean discrepancy, diagonals included (Long et al., 2015).

    `kernel` takes all rows to their Gram matrix. The default is the mean of five Gaussians around
    the mean squared distance, which is held fixed in the backward pass.
    """
    signs = torch.cat(
        [side.new_full((len(side),), sign / len(side)) for side, sign in ((first, 1), (second, -1))]
    )
    return signs @ (kernel or _gaussians)(torch.cat([first, second])) @ signs


def _gaussians(rows: Tensor) -> Tensor:
    rows = rows - rows.detach().mean(0)
    lengths = rows.square().sum(1)
    squares = (lengths[:, None] + lengths - 2 * rows @ rows.T).clamp(min=0)
    relative = squares / squares.detach().mean().clamp(min=1e-12)
    return torch.stack([(-relative / width).exp() for width in BANDWIDTHS]).mean(0)


def gradient_penalty(critic: Callable[[Tensor], Tensor], first: Tensor, second: Tensor) -> Tensor:
    """Return the mean of `(|slope| - 1)^2` at the rows and at random points between them."""
    n = min(len(first), len(second))
    between = first[:n].lerp(second[:n], torch.rand_like(first[:n, :1]))
    points = torch.cat([first, second, between]).detach().requires_grad_()
    (slopes,) = torch.autograd.grad(critic(points).sum(), points, create_graph=True)
    return (slopes.norm(dim=1) - 1).square().mean()


def adversarial_offset(
    model: Callable[[Tensor], Tensor], inputs: Tensor, chances: Tensor, radius: float
) -> Tensor:
    """Return the offset of that length that most changes each input's chances, to first order."""

    def sized(offsets: Tensor, length: float) -> Tensor:
        return length * functional.normalize(offsets.flatten(1), eps=1e-30).view_as(offsets)

    # The paper's start of length 1e-6 would vanish in half precision.
    start = sized(torch.randn_like(inputs), radius / 4).requires_grad_()
    change = functional.cross_entropy(model(inputs + start), chances, reduction="sum")
    return sized(torch.autograd.grad(change, start)[0], radius)


def vat_loss(
    model: Callable[[Tensor], Tensor], inputs: Tensor, logits: Tensor, radius: float
) -> Tensor:
    """Return how far each input's chances can be moved within `radius` (Miyato et al., 2018)."""
    chances = logits.detach().softmax(1)
    moved = model(inputs + adversarial_offset(model, inputs, chances, radius))
    return functional.kl_div(moved.log_softmax(1), chances, reduction="none").sum(1)


def committee_entropy(guesses: Tensor, views: Tensor) -> Tensor:
    """Return SENTRY's term for each row, from its guess and `(views, rows, classes)` logits.

    If most views agree with the guess, it is the entropy of the last that does. Otherwise it is
    minus that of the last that does not.
    """
    agrees = views.argmax(2) == guesses
    is_consistent = 2 * agrees.sum(0) > len(views)
    last = (agrees == is_consistent).cumsum(0).argmax(0)
    return entropy(views[last, torch.arange(len(guesses))]) * (2 * is_consistent - 1)


def irm_penalty(logits: Tensor, y: Tensor, is_unbiased: bool = False) -> Tensor:
    """Return one domain's squared slope of the log-loss in a factor on the logits (IRMv1).

    One column of logits is binary. For a small batch, `is_unbiased` multiplies two halves' slopes.
    """
    logits = logits.reshape(len(y), -1)
    logits = functional.pad(logits, (1, 0)) if logits.shape[1] == 1 else logits
    slopes = ((logits.softmax(1) - functional.one_hot(y.long(), logits.shape[1])) * logits).sum(1)
    return slopes[::2].mean() * slopes[1::2].mean() if is_unbiased else slopes.mean().square()


def nt_xent(first: Tensor, second: Tensor, temperature: float = 0.2) -> Tensor:
    """Return SimCLR's loss: each view must pick out its partner among all others in the batch."""
    unit = functional.normalize(torch.cat([first, second]))
    scores = (unit @ unit.T / temperature).fill_diagonal_(-math.inf)
    return functional.cross_entropy(
        scores, torch.arange(len(unit), device=unit.device).roll(len(first))
    )


def info_nce(
    queries: Tensor, keys: Tensor, queue: Tensor | None = None, temperature: float = 0.2
) -> Tensor:
    """Return MoCo's loss: each query picks its key among the queue, or else among all keys."""
    queries, keys = functional.normalize(queries), functional.normalize(keys.detach())
    answers = torch.arange(len(keys), device=keys.device)
    if queue is None:
        return functional.cross_entropy(queries @ keys.T / temperature, answers)
    scores = torch.cat(
        [(queries * keys).sum(1, keepdim=True), queries @ functional.normalize(queue).T], 1
    )
    return functional.cross_entropy(scores / temperature, torch.zeros_like(answers))


def spectral_loss(first: Tensor, second: Tensor) -> Tensor:
    """Return the spectral contrastive loss of two views' embeddings (HaoChen et al., 2021)."""
    products, n = first @ second.T, len(first)
    others = products.square().sum() - products.diagonal().square().sum()
    return others / (n * (n - 1)) - 2 * products.diagonal().mean()


@torch.no_grad()
def sinkhorn(scores: Tensor, sharpness: float = 0.05, rounds: int = 3) -> Tensor:
    """Return each row's soft code, summing to 1, such that prototypes are used about equally."""
    logs = scores / sharpness
    for _ in range(rounds):
        logs = logs.log_softmax(0).log_softmax(1)
    return logs.exp()


def swav_loss(
    first: Tensor, second: Tensor, temperature: float = 0.1, sharpness: float = 0.05
) -> Tensor:
    """Return SwAV's loss on two views' cosines with prototypes: each predicts the other's code."""
    codes = torch.cat([sinkhorn(second, sharpness), sinkhorn(first, sharpness)])
    return functional.cross_entropy(torch.cat([first, second]) / temperature, codes)


def softmax_pairs(logits: Tensor) -> Tensor:
    """CLIP's loss: each row picks its own column, and each column its own row."""
    own = torch.arange(len(logits), device=logits.device)
    return (functional.cross_entropy(logits, own) + functional.cross_entropy(logits.T, own)) / 2


def sigmoid_pairs(logits: Tensor) -> Tensor:
    """SigLIP's loss: every pair is judged alone, and only those on the diagonal belong together."""
    signs = 2 * torch.eye(len(logits), device=logits.device) - 1
    return -functional.logsigmoid(signs * logits).sum(1).mean()
