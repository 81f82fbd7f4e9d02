"""SavedModels for stock TF Serving."""
