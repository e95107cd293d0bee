"""What a marks folder keeps: submissions, results, the instructor's sheet, and the totals."""
