"""The `quadring` command."""
