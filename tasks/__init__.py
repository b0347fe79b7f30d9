"""The stages of dvc.yaml: each a plain, seeded function from files to files."""
