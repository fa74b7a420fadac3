"""The one client for OpenAI-compatible servers: the gateway's, and Mien's own questions'."""
