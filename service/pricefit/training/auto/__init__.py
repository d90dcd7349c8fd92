"""How `auto` learns its features and their penalties. The weights are then fitted like any others."""
