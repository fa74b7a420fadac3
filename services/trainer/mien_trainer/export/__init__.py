"""Writes GGUF files for llama.cpp and Ollama, without needing torch."""
