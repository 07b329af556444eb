"""What all readers of text share: lines, columns, times, addresses, and the account of bad rows."""
