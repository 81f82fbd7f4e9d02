"""The patterns of common tokenizers, each rewritten as a few ops on masks of neighbouring bytes."""
