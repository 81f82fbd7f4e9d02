"""The steps of a tokenizer as graph code, named as in `tokenizer.json`."""
