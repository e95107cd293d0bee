"""What runs under an Agent. You can finish the course without reading it."""
