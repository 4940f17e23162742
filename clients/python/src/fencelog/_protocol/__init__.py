"""The commands that the client sends, and what their outcomes mean. Nothing here does any I/O."""
