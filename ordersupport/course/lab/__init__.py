"""What `write_evidence` needs. The checks of the lab are in ordersupport_checks.lab."""
