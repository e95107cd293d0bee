"""From a download to each student's work: archives, LMS file names, and which file counts."""
