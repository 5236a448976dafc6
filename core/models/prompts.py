"""What SAM 2 can be asked with."""

Prompt = tuple[float, float, int]
"""x and y in the picture, and one of these kinds."""

NEGATIVE, POSITIVE, BOX_START, BOX_END = range(4)
