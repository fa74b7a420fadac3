"""The scorer of choices: the pure maths and the file formats that agent and learning share."""
