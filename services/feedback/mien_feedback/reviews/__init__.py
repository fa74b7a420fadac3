"""The review queue, and how reviewers and the judge agree with everyone else."""
