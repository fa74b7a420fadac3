"""The model registry, which imports, versions, verifies and serves the files of models."""
