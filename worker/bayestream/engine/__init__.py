"""A batch in three steps: snapshot, decide, commit. All learning and predicting comes here."""
