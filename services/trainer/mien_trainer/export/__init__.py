"""Writing GGUF for llama.cpp and Ollama. It needs no torch."""
