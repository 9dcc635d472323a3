"""PyTorch modules with seeded weights, scaled so that the output depends on the input through every layer."""

from typing import Any

import torch
import torchvision
import transformers
from torch import nn

TITLES = {
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "mobilenet_v2": "MobileNetV2",
    "distilbert": "DistilBERT",
}
TOKENS = 128


def images(count: int, seed: int = 1, side: int = 224) -> torch.Tensor:
    """Noise on a colour of each image's own, which a global pool does not average away."""
    generator = torch.Generator().manual_seed(seed)
    colours = torch.randn(count, 3, 1, 1, generator=generator)
    return colours + torch.randn(count, 3, side, side, generator=generator)


@torch.no_grad()
def vision_model(name: str) -> nn.Module:
    """Any of torchvision's classifiers. Their own initial weights make many layers give almost nothing."""
    torch.manual_seed(0)
    options = {"init_weights": False, "aux_logits": False} if name in ("googlenet", "inception_v3") else {}
    model: nn.Module = torchvision.models.get_model(name, **options).eval()
    for key, parameter in model.named_parameters():
        if key.endswith("bias") or "layer_scale" in key:
            parameter.uniform_(0, 0.5 if "layer_scale" in key else 0.1)
    norms = [part for part in model.modules() if isinstance(part, nn.BatchNorm2d)]
    for part in model.modules():
        if isinstance(part, nn.Conv2d | nn.Linear):
            nn.init.kaiming_uniform_(part.weight, nonlinearity="relu" if part.weight.ndim > 2 else "linear")
    for norm in norms:
        norm.weight.uniform_(0.4, 0.8)
        norm.bias.uniform_(0.2, 0.6)
        norm.momentum, norm.training = 1.0, True
    if norms:
        model(images(4, seed=0, side=128))
    return model.eval()


def build(name: str, batch: int) -> tuple[nn.Module, tuple[Any, ...]]:
    """A model, and arguments for it."""
    if name != "distilbert":
        return vision_model(name), (images(batch),)
    torch.manual_seed(0)
    library: Any = transformers  # Its names are found at run time.
    config = library.DistilBertConfig()
    tokens = torch.randint(config.vocab_size, (batch, TOKENS))
    return library.DistilBertModel(config).eval(), (tokens, torch.ones_like(tokens))
