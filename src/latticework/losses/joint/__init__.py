"""The hinge of a structure that is given by its joint features, and has no parts."""
