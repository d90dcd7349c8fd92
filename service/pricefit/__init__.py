"""pricefit turns a table of past sales into a price API."""
