"""The transport over HTTP, with failover between coordinator instances."""
