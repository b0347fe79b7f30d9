"""Initial, classical and optimal designs, and power."""
