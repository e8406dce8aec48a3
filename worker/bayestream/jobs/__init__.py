"""Long operations. Each works in bounded steps beside the workers, and is safe to run again."""
