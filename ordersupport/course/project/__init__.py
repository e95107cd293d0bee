"""What the project's notebook uses. The checks are in ordersupport_checks.project."""
