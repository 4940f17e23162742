"""The asyncio API. Each method does what its namesake in the blocking API does."""
