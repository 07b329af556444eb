"""Carries a sensor's news out: to files, syslog, webhooks, commands and the firewall."""
