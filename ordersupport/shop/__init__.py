"""The example application: a shop, its tools, and the assistant that offers them."""
