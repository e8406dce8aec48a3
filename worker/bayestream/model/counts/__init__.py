"""What each label holds of each feature: as it is stored, and as a batch works on it."""
