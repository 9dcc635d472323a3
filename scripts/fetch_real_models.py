"""Fetch the published models that `make test-real-models` checks, and export to ONNX those that need it.

Needs the packages of requirements-export.txt. A model whose files are already in the folder is left alone.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from torchvision import transforms
from torchvision.datasets.folder import pil_loader

OPSET = 17
PHOTOS = Path(__file__).resolve().parents[2] / "shared/data/imagenet"
Axes = dict[str, dict[int, str]]


def download(repository: str, name: str, path: Path) -> None:
    shutil.copyfile(hf_hub_download(repository, name), path)


def export(
    model: Any, forward: Callable[..., Any], example: tuple[Any, ...], inputs: Axes, outputs: Axes, path: Path
) -> None:
    """Traces `forward`, which uses the weights of `model`. `inputs` and `outputs` name the open axes."""
    wrapper = torch.nn.Module()
    wrapper.model, wrapper.forward = model, forward
    with torch.no_grad():
        torch.onnx.export(
            wrapper.eval(),
            example,
            str(path),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=inputs | outputs,
            opset_version=OPSET,
            dynamo=False,
        )


def minilm(path: Path) -> None:
    download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", path)


def piper(path: Path) -> None:
    download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", path)


def distilgpt2(path: Path) -> None:
    """One graph for the prompt, with an empty cache, and for each later token."""
    model = transformers.GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2", attn_implementation="eager")
    config = model.config

    def forward(tokens: Any, mask: Any, positions: Any, *past: Any) -> tuple[Any, ...]:
        cache = tuple(zip(past[::2], past[1::2], strict=True))
        result = model(tokens, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return result.logits, *(half for layer in result.past_key_values for half in layer)

    halves = [f"{layer}.{half}" for layer in range(config.n_layer) for half in ("key", "value")]
    new = {0: "batch", 1: "length"}
    inputs = {"input_ids": new, "attention_mask": {0: "batch", 1: "total"}, "position_ids": new}
    inputs |= {f"past.{half}": {0: "batch", 2: "past"} for half in halves}
    outputs = {"logits": new} | {f"present.{half}": {0: "batch", 2: "total"} for half in halves}
    past = [torch.zeros(2, config.n_head, 4, config.n_embd // config.n_head) for _ in halves]
    tokens, mask = torch.ones(2, 3, dtype=torch.int64), torch.ones(2, 7, dtype=torch.int64)
    export(model, forward, (tokens, mask, torch.arange(4, 7).repeat(2, 1), *past), inputs, outputs, path)


def whisper() -> Any:
    return transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")


def whisper_encoder(path: Path) -> None:
    encoder = whisper().model.encoder
    export(
        encoder,
        lambda features: encoder(features).last_hidden_state,
        (torch.zeros(1, 80, 3000),),
        {"features": {0: "batch"}},
        {"audio": {0: "batch"}},
        path,
    )


def whisper_decoder(path: Path) -> None:
    model = whisper()
    export(
        model,
        lambda tokens, audio: (
            model(encoder_outputs=(audio,), decoder_input_ids=tokens, use_cache=False).logits
        ),
        (torch.ones(2, 4, dtype=torch.int64), torch.zeros(2, 50, model.config.d_model)),
        {"input_ids": {0: "batch", 1: "length"}, "audio": {0: "batch", 1: "frames"}},
        {"logits": {0: "batch", 1: "length"}},
        path,
    )


def detr(path: Path) -> None:
    # The checkpoint holds the backbone's weights too.
    model = transformers.DetrForObjectDetection.from_pretrained(
        "facebook/detr-resnet-50", use_pretrained_backbone=False
    )
    export(
        model,
        lambda pixels: model(pixels, return_dict=False)[:2],
        (torch.zeros(2, 3, 96, 128),),
        {"pixel_values": {0: "batch", 2: "height", 3: "width"}},
        {"logits": {0: "batch"}, "boxes": {0: "batch"}},
        path,
    )


def resnet50(path: Path) -> None:
    """Also writes PyTorch's class for each of the optional photos, under timm's own preprocessing."""
    model: Any = timm.create_model("resnet50.a1_in1k", pretrained=True).eval()
    export(
        model,
        model.forward,
        (torch.zeros(1, 3, 224, 224),),
        {"image": {0: "batch"}},
        {"logits": {0: "batch"}},
        path,
    )
    config = model.pretrained_cfg
    prepare = transforms.Compose(
        [
            transforms.Resize(
                int(224 / config["crop_pct"]), transforms.InterpolationMode(config["interpolation"])
            ),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize(config["mean"], config["std"]),
        ]
    )
    with torch.no_grad():
        rows = [
            f"{photo.name},{int(model(prepare(pil_loader(photo))[None]).argmax())}\n"
            for photo in sorted(PHOTOS.glob("*.jpg"))
        ]
    if rows:
        path.with_name("resnet50_classes.csv").write_text("".join(rows))


MODELS = {
    make.__name__: make
    for make in (minilm, piper, distilgpt2, whisper_encoder, whisper_decoder, detr, resnet50)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.models:
        path = arguments.folder / f"{name}.onnx"
        if not path.exists():
            print(f"Making {path}", flush=True)
            unfinished = path.with_suffix(".unfinished")
            MODELS[name](unfinished)
            unfinished.rename(path)


if __name__ == "__main__":
    main()
