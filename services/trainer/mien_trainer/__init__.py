"""The trainer service runs fine-tuning jobs, and scores replies with reward models.

Start reading at `app.py`.
"""
