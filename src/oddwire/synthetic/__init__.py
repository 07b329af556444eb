"""Builds made-up traffic, for the demo and the tests. Nothing here touches a network."""
