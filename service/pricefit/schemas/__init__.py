"""The contract's Pydantic models."""
