"""The protocols by which mail servers hand us mail. Each only translates to and from the pipeline."""
