"""The error for a file that cannot be used."""


class InputError(ValueError):
    """Bad input. The message gives the file and the line where they are known, and the remedy."""

    def __init__(self, message: str, source: object = None, line: int | None = None) -> None:
        place = [] if source is None else [str(source)]
        if line is not None:
            place.append(f"line {line}")
        super().__init__(f"{', '.join(place)}: {message}" if place else message)
