"""The labelled, immutable objects that users get back."""
