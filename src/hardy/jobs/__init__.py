"""Each command as a function from files to files. Each module imports only what it needs."""
