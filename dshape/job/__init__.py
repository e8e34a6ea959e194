"""One settings model: a job file's keys are the command's flags and Python's keywords."""
