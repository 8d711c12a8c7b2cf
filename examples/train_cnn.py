"""Train a small CNN on biased PU labels, by nnPUSB and by LBE.

python examples/train_cnn.py results.csv

The positives are the even digits among scikit-learn's 8 x 8 images.
"""

import csv
import sys
from collections.abc import Callable, Iterator
from itertools import product

import torch
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from pulib.core.thresholds import prior_threshold
from pulib.datasets import label_positives
from pulib.torch import lbe_loss, nnpu_loss

EPOCHS, BATCH = 30, 128
PRIOR = 0.5  # half of the ten digits are even
# A loss takes the logits of h, the logits of eta, and the labels.
Loss = Callable[[Tensor, Tensor, Tensor], Tensor]


class Network(nn.Module):
    """One trunk, and two heads: the logits of h and of eta."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            nn.Conv2d(1, 8, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.Conv2d(8, 16, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Flatten(),
        )
        self.h, self.eta = nn.Linear(256, 1), nn.Linear(256, 1)
        for parameter in self.eta.parameters():
            nn.init.zeros_(parameter)  # eta starts at 1/2

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.trunk(images)
        return self.h(features)[:, 0], self.eta(features)[:, 0]


def train(images: Tensor, s: Tensor, loss: Loss) -> Network:
    network = Network()
    of_h = [*network.trunk.parameters(), *network.h.parameters()]
    optimiser = torch.optim.Adam(of_h, lr=0.003, weight_decay=0.003)
    # A heavier penalty keeps eta flat, so that h learns the class.
    optimiser.add_param_group(
        {"params": network.eta.parameters(), "weight_decay": 0.3}
    )
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(s)).split(BATCH):
            optimiser.zero_grad()
            g, g_eta = network(images[rows])
            loss(g, g_eta, s[rows]).backward()
            optimiser.step()
    return network.eval()


def ordinary(g: Tensor, _: Tensor, s: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(g, s)


def nnpusb(g: Tensor, _: Tensor, s: Tensor) -> Tensor:
    return nnpu_loss(g, s, PRIOR)


def lbe(g: Tensor, g_eta: Tensor, s: Tensor) -> Tensor:
    # The labels fix only the product h * eta, so tie h's mean to the prior.
    gap = g.sigmoid().mean() - PRIOR
    return lbe_loss(g, g_eta, s) + 10 * gap**2


def experiment(labels: str, seed: int) -> Iterator[dict[str, object]]:
    """Label half of the positives; train and grade each method."""
    pixels, digit = load_digits(return_X_y=True)
    images = torch.tensor(pixels / 16).float().reshape(-1, 1, 8, 8)
    y = digit % 2 == 0
    torch.manual_seed(seed)
    order = torch.randperm(len(y)).numpy()
    fit, held_out, test = order[:1000], order[1000:1300], order[1300:]
    X, mechanism = pixels[fit], labels
    if labels == "ink":  # bold digits, or faint ones, get the labels
        X, mechanism = X.sum(axis=1, keepdims=True), "feature"
    s, _ = label_positives(X, y[fit], mechanism=mechanism, random_state=seed)
    methods = {
        "naive": (s, ordinary),
        "nnPUSB": (s, nnpusb),
        "LBE": (s, lbe),
        "true classes": (y[fit], ordinary),
    }
    for name, (target, loss) in methods.items():
        network = train(images[fit], torch.tensor(target).float(), loss)
        with torch.no_grad():
            g = network(images)[0].numpy()
        # The network may have memorised its training rows, so use others.
        theta = prior_threshold(g[held_out], PRIOR)
        yield {
            "labels": labels,
            "seed": seed,
            "method": name,
            "auc": round(roc_auc_score(y[test], g[test]), 4),
            "at 0": ((g > 0) == y)[test].mean().round(4),
            "at theta": ((g > theta) == y)[test].mean().round(4),
        }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    settings = product(["scar", "far", "ink", "near"], range(3))
    results = [row for each in settings for row in experiment(*each)]
    with open(sys.argv[1], "w", newline="") as file:
        writer = csv.DictWriter(file, results[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(results)
