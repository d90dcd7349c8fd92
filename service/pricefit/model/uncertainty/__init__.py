"""Prediction intervals: how far a sale may fall from its predicted price."""
