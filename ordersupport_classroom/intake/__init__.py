"""This package finds each student's work in a download.

`archives` lists the files, `downloads` says whose each is, `work` says which of them count for an
exercise, and `layout` places them around the notebook.
"""
