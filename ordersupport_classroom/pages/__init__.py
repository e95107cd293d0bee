"""What a run writes for people to read: the class page, feedback and tables of marks."""
