"""GLAN: global and local attention over users and replies (Yuan et al., 2019)."""
