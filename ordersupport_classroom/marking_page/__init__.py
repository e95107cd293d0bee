"""The page of `ordersupport mark`. `desk` holds its state, and `server` shows how it is served."""
