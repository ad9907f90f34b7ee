"""What `latticework demo` shows. Each module's `sections` yields titles and what stands below."""
