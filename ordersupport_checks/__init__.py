"""One module for each exercise: `e06_turn_cap.py` defines the EXERCISE called 06_turn_cap."""
