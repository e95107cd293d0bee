"""A loop is judged by running it on generated scenarios, beside a reference loop."""
