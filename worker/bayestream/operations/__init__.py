"""What a user can do with a model. `Model` is the public face of these."""
