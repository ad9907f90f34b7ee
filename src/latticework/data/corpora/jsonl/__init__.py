"""JSON records, and the exports of labelling tools."""
