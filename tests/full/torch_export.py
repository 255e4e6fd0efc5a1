"""Exports a model from Hugging Face with PyTorch: torch_export.py NAME FILE."""

import sys

import timm
import torch
from transformers import ViTForImageClassification, WhisperModel

IMAGE = (1, 3, 224, 224)
# How to load each, and the name and shape of its input.
MODELS = {
    "resnet18": (lambda: timm.create_model("resnet18.a1_in1k", pretrained=True), "image", IMAGE),
    "vit-b": (
        lambda: ViTForImageClassification.from_pretrained("google/vit-base-patch16-224"),
        "pixel_values",
        IMAGE,
    ),
    "whisper-encoder": (
        lambda: WhisperModel.from_pretrained("openai/whisper-tiny").encoder,
        "input_features",
        (1, 80, 3000),
    ),
}

if __name__ == "__main__":
    name, file = sys.argv[1:]
    load, input_name, shape = MODELS[name]
    with torch.no_grad():
        torch.onnx.export(
            load().eval(),
            (torch.zeros(shape),),
            file,
            input_names=[input_name],
            output_names=["output"],
            opset_version=17,
            dynamo=False,
        )
