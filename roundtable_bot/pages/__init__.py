"""Topics as web pages. The hub serves them, and `log --format html` writes one to a file."""
