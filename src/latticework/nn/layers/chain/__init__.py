"""The chain as a torch layer, with a path for each kind of device."""
