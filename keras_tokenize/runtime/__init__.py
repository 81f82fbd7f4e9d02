"""All that leans on TensorFlow's internals. The architecture page explains each trick."""
