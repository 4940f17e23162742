"""How a lease is acquired, renewed and ended, in the same way for both APIs and all transports."""
