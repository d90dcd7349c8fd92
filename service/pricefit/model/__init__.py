"""What training and serving share: feature encoding, the forward pass, ranges and metrics."""
