"""Runs the command line as `python -m mien_cli`."""

from mien_cli.main import main

main()
