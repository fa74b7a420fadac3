"""Lists, searches and exports an agent's feedback."""
