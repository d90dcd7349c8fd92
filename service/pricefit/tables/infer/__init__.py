"""Type inference: a sample of a column's cells → its `ColumnParser`."""
