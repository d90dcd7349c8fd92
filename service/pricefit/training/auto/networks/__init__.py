"""The small networks that `auto` blends with its line."""
