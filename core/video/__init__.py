"""Frame-exact picture sources."""
