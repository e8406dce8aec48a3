"""HTTP and the web page, which `bayestream serve` runs. It has no public Python names."""
