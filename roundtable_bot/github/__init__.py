"""GitHub as a `Host`, and the GitHub Action that brings its events to `pulls/`."""
