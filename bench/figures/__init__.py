"""./run bench: the manual's tables of estimates. `contents.py` lists them."""
