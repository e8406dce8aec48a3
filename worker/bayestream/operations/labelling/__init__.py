"""Getting the most from a person's labels: review, the audit, topics and progress."""
