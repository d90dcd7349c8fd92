"""What one cell means, in a table and in a request for a price alike."""
