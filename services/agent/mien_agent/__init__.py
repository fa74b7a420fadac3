"""The agent service stores agents and decides how each one behaves in its next reply.

It is on the path of every request, and never waits for learning. Start reading at `app.py`.
"""
