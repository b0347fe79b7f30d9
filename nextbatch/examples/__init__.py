"""The example campaigns and their simulated labs."""
