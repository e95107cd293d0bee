"""What `try_calls` and `try_cases` need. The checks are in ordersupport_checks.project."""
