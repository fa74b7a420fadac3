"""The client for OpenAI-compatible servers, used by the gateway and for Mien's own prompts."""
