"""Loads fine-tuned adapters onto their model servers, and routes to them only once loaded."""
