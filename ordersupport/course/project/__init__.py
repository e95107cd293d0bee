"""What `try_calls` and `try_cases` need. The rest is in ordersupport_checks.project."""
