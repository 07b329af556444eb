"""Sources that go on: an interface, a pipe, growing files and a port."""
