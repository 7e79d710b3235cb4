"""Transfer on a graph of augmentations, as the connection between domains grows.

Spectral contrastive features transfer once alpha passes gamma, and swap the classes before that.
ERM and DANN see each node as a name of its own, and a view of a node is one of its neighbours.
"""

import torch
from sweep import arguments, panels, save, sweep
from torch import nn

from hardy.deep import Classifier, Training, train
from hardy.deep.connectivity import block_model
from hardy.deep.objectives import DANN, SourceOnly

GAMMA = 0.15


def trial(alpha: float, seed: int) -> dict[str, float]:
    graph = block_model(0.6, alpha, 0.3, GAMMA, classes=3, size=60, random_state=seed)
    nodes, edges = torch.eye(len(graph.y)), torch.tensor(graph.edges).float()
    y, is_source = torch.tensor(graph.y), torch.tensor(graph.domains == 0)
    scores = {"contrastive": graph.transfer()}

    def neighbours(chosen: torch.Tensor) -> torch.Tensor:
        return nodes[(chosen @ edges).multinomial(1)[:, 0]]

    for suffix, views in (("", None), (" with views", neighbours)):
        for name, objective in (("ERM", SourceOnly()), ("DANN", DANN())):
            torch.manual_seed(seed)
            model = Classifier(nn.Linear(len(y), 8), 8, 3)
            training = Training(300, 256, 0.02, augment=views, mixed_precision=False)
            train(model, objective, (nodes[is_source], y[is_source]), nodes[~is_source], training)
            scores[name + suffix] = (
                (model.chances(nodes).argmax(1) == y)[~is_source].double().mean().item()
            )
    return scores


if __name__ == "__main__":
    output = arguments(__doc__, "block_model.png").output
    labels = {
        "title": f"Block model, gamma = {GAMMA}",
        "xlabel": "alpha",
        "ylabel": "deployment accuracy",
    }
    sweep(panels(1)[0], [0.02, 0.08, 0.15, 0.22, 0.3], trial, seeds=2, **labels)
    save(output)
