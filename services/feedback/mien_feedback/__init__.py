"""The feedback service accepts feedback durably, and publishes it for learning.

It also derives feedback from follow-up messages and an LLM judge. Start reading at `app.py`.
"""
