"""Prints ONNX Runtime's embedding of a sentence. It shares nothing with the example."""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"

tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
tokens = tokenizer.encode(sys.argv[1])
mask = np.array(tokens.attention_mask)
inputs = {"input_ids": [tokens.ids], "attention_mask": [mask], "token_type_ids": [tokens.type_ids]}
session = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
[states] = session.run(["last_hidden_state"], {k: np.int64(v) for k, v in inputs.items()})
mean = states[0, mask == 1].mean(axis=0)
print(*(mean / np.linalg.norm(mean)))
