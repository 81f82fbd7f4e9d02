"""Files and Hugging Face objects to and from a `TokenizerSpec`."""
