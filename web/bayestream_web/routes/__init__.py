"""Each route is a thin door to a method of `Model`. docs/reference/http.md lists them."""
