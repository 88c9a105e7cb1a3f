"""The report: one HTML page, for someone who did not run the experiment."""
