"""`import`: load an export, bring it up to date, and swap it in."""
