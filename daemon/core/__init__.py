"""The values and small helpers that every other part shares. Nothing here imports another part."""
