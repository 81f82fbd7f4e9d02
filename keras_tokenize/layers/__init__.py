"""The Keras layers: configs, shapes and masks."""
