"""What the limits cost, when to stop, and simulated campaigns."""
