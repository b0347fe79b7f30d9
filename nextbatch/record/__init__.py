"""git, DVC and MLflow: the only code that imports them."""
