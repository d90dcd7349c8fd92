"""The processes that read users' files."""
