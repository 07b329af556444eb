"""Each command as a typed function. `oddwire` exports them, and loads each module on first use."""
