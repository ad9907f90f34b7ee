"""CRFsuite's binary model file."""
