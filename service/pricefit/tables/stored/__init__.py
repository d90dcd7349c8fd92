"""A table's files, and how several tables are joined."""
