"""tiktoken's rank files and live encodings, and Mistral's `tekken.json`."""
