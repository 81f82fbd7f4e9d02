"""What happens after the model: templates, truncation and the outputs for a model."""
