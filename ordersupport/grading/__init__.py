"""From an LMS download to marks and feedback. `whole_class.grade_class` shows the whole path."""
