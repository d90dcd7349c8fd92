"""A job's life: submit, run, cancel, recover."""
