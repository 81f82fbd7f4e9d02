"""The patterns of common tokenizers, each as a rule on masks."""
