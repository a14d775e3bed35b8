"""Times of day, as hours since midnight, and durations, as seconds."""


def spell_time(hours: float) -> str:
    """Write a time of day, with its seconds unless they are zero.

    >>> spell_time(14 + 5 / 60), spell_time(0.01)
    ('14:05', '00:00:36')
    """
    minutes, seconds = divmod(round(3600 * hours), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")


def spell_duration(seconds: float) -> str:
    """Write a duration as hours, minutes and seconds.

    >>> spell_duration(3753), spell_duration(-9.58)
    ('1:02:33', '-0:00:09.58')
    """
    minutes, rest = divmod(round(abs(seconds), 2), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:05.2f}".removesuffix(".00")
    return f"-{clock}" if seconds < 0 else clock
