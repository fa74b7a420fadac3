"""The OpenAI-compatible gateway: a decision, a call to a provider and a report, in one."""
