"""What leaves the process or outlives it: course files, saved runs and exported traces."""
