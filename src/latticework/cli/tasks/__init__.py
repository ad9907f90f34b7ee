"""How the commands read, write and score each kind of file."""
