"""Holds TCP, DNS, HTTP, FTP and SMTP to declared state machines. What breaks them is a fact here, not a verdict."""
