"""Taking erased users and agents out of evidence, policies, datasets and models."""
