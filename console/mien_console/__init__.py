"""The console: static files that use the public routes and nothing else."""
