"""Has an LLM judge score a sample of replies, and stores its verdicts as feedback."""
