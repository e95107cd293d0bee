"""The gradebook exports of Canvas, Moodle, Blackboard and Brightspace, with one module for each."""
