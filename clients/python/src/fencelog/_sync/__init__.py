"""The blocking API: a client, its leases and its queues."""
