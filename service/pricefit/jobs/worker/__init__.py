"""The trainer processes, and what they run."""
