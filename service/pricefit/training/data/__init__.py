"""Reading the table: its profile, its split, and passes over its rows."""
