"""Each route is a thin door to a method of `Model`. docs/web.md lists them."""
