"""Past iterations: restoring, verifying, comparing and explaining them, and their MLflow index."""
