"""Works on stored feedback: builds datasets, trains and registers models, and evaluates them."""
