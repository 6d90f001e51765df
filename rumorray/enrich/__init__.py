"""Looking posts up on X and translating them. Callers supply the executor and its rate limiter."""
