"""The object store, and the encrypted audio in it."""
