"""The pages under the lists. Each is a function from a `View` to rows, and runs off the UI thread."""
