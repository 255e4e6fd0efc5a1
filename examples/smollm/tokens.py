"""Turns text into SmolLM2's token IDs, or IDs into text, from standard input to standard output."""

import argparse
import sys

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("direction", choices=["encode", "decode"])
    direction = parser.parse_args().direction
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    if direction == "encode":
        print(*tokenizer.encode(sys.stdin.read()).ids)
    else:
        print(tokenizer.decode([int(word) for word in sys.stdin.read().split()]))


if __name__ == "__main__":
    main()
