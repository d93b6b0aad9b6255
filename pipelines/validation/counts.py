"""Counts of patients' rows, made coarse so that subtracting two reveals no small group."""


def count_range(n: int, min_cell: int) -> tuple[int, int]:
    """The range that stands for a count. With a `min_cell` of 11: 1 to 10, 11 to 20, and so on.

    A large count keeps two significant figures. No range is narrower than the first.
    """
    n, width = int(n), min_cell - 1
    if n == 0 or width == 0:
        return n, n
    if n <= 100 * width:
        low = (n - 1) // width * width + 1
        return low, low + width - 1
    middle = _to_two_figures(n)
    return middle - _step(middle - 1) // 2, middle + _step(middle) // 2 - 1


def rough_count(n: int, min_cell: int) -> str:
    """Such as "fewer than 11", "191 to 200" or "about 410,000"."""
    low, high = count_range(n, min_cell)
    if n == 0 or min_cell == 1:
        return f"{low:,}"
    if n < min_cell:
        return f"fewer than {min_cell}"
    if n > 100 * (min_cell - 1):
        return f"about {_to_two_figures(n):,}"
    return f"{low:,} to {high:,}" if low < high else f"{low:,}"


def _to_two_figures(n: int) -> int:
    return (int(n) + _step(n) // 2) // _step(n) * _step(n)


def _step(n: int) -> int:
    return 10 ** (len(str(int(n))) - 2)
