"""The messages of the API, generated from proto/metagate/v1."""
