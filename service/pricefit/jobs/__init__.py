"""Training jobs: submitting, queueing, running and promoting."""
