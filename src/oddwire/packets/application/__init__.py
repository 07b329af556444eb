"""Application facts from payloads: services, DNS, HTTP, TLS, QUIC, SSH and logins."""
