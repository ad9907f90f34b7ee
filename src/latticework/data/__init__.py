"""Readers and writers of corpus files, tables and model files."""
