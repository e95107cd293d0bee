"""The page of `ordersupport mark`. `session` holds its state, and `server` serves it."""
