"""The transport over Kafka. It needs the extra `kafka`, so it is imported only on use."""
