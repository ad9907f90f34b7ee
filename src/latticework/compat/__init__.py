"""Drop-in stand-ins for other tools: change the import, and keep the rest of the program."""
