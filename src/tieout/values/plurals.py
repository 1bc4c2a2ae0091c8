"""A number with its noun, for messages."""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 row" or "1,200 rows". `plural` is for a noun that does not just take an s."""
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"
