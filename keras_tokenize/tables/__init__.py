"""Arrays and protos computed from a spec. Nothing here imports TensorFlow."""
