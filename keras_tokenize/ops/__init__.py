"""Graph primitives on flat bytes, masks and spans."""
