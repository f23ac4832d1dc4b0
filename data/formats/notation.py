"""How people and programs write gaps, amounts, durations and times of day. Cells go through `tidy` first."""

import polars as pl

# What programs write for a missing value, and so no class or category.
NULLS = ["n/a", "nan", "nat", "null", "\\n", "<na>", "<null>", "(null)", "[null]", "<nil>"]
NULLS += ["#n/a", "#name?", "#div/0!", "#value!", "#ref!", "#num!", "#null!"]
# Among numbers. As an id, a class or a category, the further ones are names like any other.
GAPS = [*NULLS, "na", "none", "-", "?"]
TRUTH = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
GROUPED = r"^[+-]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"
CURRENCY = r"[a-z]{0,3}\p{Sc}|usd|eur|gbp|chf|jpy|cny|inr|krw|cad|aud|brl|mxn|sek|nok|dkk|pln|rub|zar|rs\.?|kr\.?|rp"
AMOUNT = (
    rf"^(?<minus>[-(])?\+?(?<before>{CURRENCY})? ?(?<inner_minus>[-(])?\+?"
    r"(?<figure>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|[\d.,]*\d[.,]?(?:e[+-]?\d+)?)"
    r"\)? ?(?<after>[\p{L}\p{Sc}%°/][\p{L}\p{Sc}°/]*[23.]?(?: \p{L}+\.?)?)?\)?$"
)
CLOCK = (
    r"^(?<hours>\d+):(?<minutes>\d\d)(?::(?<seconds>\d\d(?:[.,]\d+)?))? ?(?<half>am|pm)? ?(?:z|utc|gmt)? ?"
    r"(?:(?<zone_hours>[+-]\d\d):?(?<zone_minutes>\d\d)?)?$"
)
SECONDS = {"y|yrs?|years?": 31557600, "mo|mons?|months?": 2629800, "w|wks?|weeks?": 604800, "d|days?": 86400.0}
SECONDS |= {"h|hrs?|hours?": 3600, "m|mins?|minutes?": 60, "s|secs?|seconds?": 1, "ms": 1e-3, "us|μs": 1e-6, "ns": 1e-9}


def tidy(cells: pl.Series) -> pl.Series:
    """Lower case and plain digits, with null for a gap."""
    cells = cells.str.replace_all("[\u00a0\u202f]", "").str.normalize("NFKC").str.replace_all("\u2212", "-")
    return unwrapped(cells.str.to_lowercase())


def unwrapped(cells: pl.Series) -> pl.Series:
    """Without what NumPy and torch print around their values, and with null for a gap."""
    cells = cells.str.replace_all(r"np\.\w+\(([^()]*)\)", "${1}")
    cells = cells.str.replace(r"(?s)^(?:array|tensor)\((\[.*\]|[^,]*)(?:,[^\[\]]*)?\)$", "${1}")
    return cells.set(cells.is_in(GAPS).fill_null(False), None)


def amounts(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each cell's figure and its unit, which may be empty. Both are null where the cell is no amount."""
    # Any three letters before a sum with cents are a currency.
    parts = cells.str.replace(r"^([a-z]{3}) ?(-?[\d.,]+[.,]\d\d)$", "${2} ${1}").str.extract_groups(AMOUNT)
    sign = pl.when(pl.coalesce("minus", "inner_minus").is_null()).then(pl.lit("")).otherwise(pl.lit("-"))
    unit = pl.concat_str("before", "after", ignore_nulls=True).str.replace(r"^(\p{L}{3,})s$", "${1}")
    figure = pl.col("figure").str.replace_all("[ '’]", "")
    frame = parts.struct.unnest().select(figure=sign + figure, unit=pl.when(figure.is_not_null()).then(unit))
    return frame["figure"], frame["unit"]


def with_mark(figures: pl.Series, mark: str) -> pl.Series:
    """Null for a figure that is no number with that decimal mark."""
    thousands, cell = "," if mark == "." else ".", pl.first().str.strip_suffix("%").str.strip_chars_end()
    plain = (
        pl.when(cell.str.contains(GROUPED.format(thousands, mark)))
        .then(cell.str.replace_all(thousands, "", literal=True))
        .when(~cell.str.contains(thousands, literal=True))
        .then(cell)
    ).str.replace(",", ".")
    # As an exponent, so that 57% is exactly the number that 0.57 is.
    number = pl.when(pl.first().str.ends_with("%")).then(plain + "e-2").otherwise(plain)
    return figures.to_frame().select(number.cast(pl.Float64, strict=False)).to_series()


def fitting_marks(figures: pl.Series) -> list[str]:
    return [mark for mark in ".," if with_mark(figures, mark).count() == figures.count()]


def clock_seconds(cells: pl.Series) -> pl.Series:
    """Since midnight, and in UTC where a cell states its zone. Null for anything but a time such as 14:30."""

    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0)

    hours, half = pl.col("hours").cast(pl.Float64, strict=False), pl.col("half")
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "pm"))
    zone = 60 * part("zone_hours") + part("zone_minutes") * (1 - 2 * pl.col("zone_hours").str.starts_with("-"))
    total = 3600 * hours + 60 * (part("minutes") - zone.fill_null(0)) + part("seconds")
    return cells.str.extract_groups(CLOCK).struct.unnest().select(total).to_series()


def seconds(cells: pl.Series) -> pl.Series:
    """Of a time of day or a duration, such as 2:30 pm, 1 day 02:30:00, 1h 30m or PT90M. Null for anything else."""
    cells = cells.str.replace(r"^0?(\d:\d\d\.\d+)$", "0${1}").str.replace(r"^(\d\d:\d\d\.\d+)$", "0:${1}")
    cells = cells.str.replace(r"^(\d\d?) ?([ap]m)$", "${1}:00${2}")
    # Beside nothing shorter than a day, and before ISO's T, m is a month.
    has_times = cells.str.contains(r"\d ?(?:h|s|min)|t\d").any()
    cells = cells.str.replace(r"^(-?p[^t]*\d)m" if has_times else r"(\d ?)m\b", "${1}mo")
    figure, at_end = r"[0-9]+(?:\.[0-9]+)?", r"(?:^|[ ,]+)[+-]?(\d+:.*)$"
    words, clock = cells.str.replace(at_end, ""), cells.str.extract(at_end)
    total = pl.zeros(len(cells), eager=True)
    for names, length in SECONDS.items():
        total += length * words.str.extract(rf"({figure}) ?(?:{names})(?:t?\d|\W|$)").cast(pl.Float64).fill_null(0)
    # The clock has a sign of its own: -1 days +23:00:00 is an hour short of nothing.
    total *= 1 - 2 * words.str.starts_with("-").cast(pl.Int8)
    total += clock_seconds(clock.fill_null("0:00")) * (1 - 2 * cells.str.contains(r"^([^:]* )?-\d+:").cast(pl.Int8))
    fits = words.str.contains(rf"^(?:-?p?(?:[t-]?{figure} ?(?:{'|'.join(SECONDS)})[ ,]*(?:and )?)+)?$")
    is_range = cells.str.contains(r"^\d+:\d\d ?-")
    return pl.select(pl.when(fits & ~is_range).then(total)).to_series()


def duration_texts(durations: pl.Series) -> pl.Series:
    """As pandas writes them."""
    moments = durations.dt.total_microseconds().cast(pl.Datetime("us"))
    clocks = moments.dt.to_string(" days %T%.6f").str.strip_suffix(".000000")
    return moments.cast(pl.Date).cast(pl.Int32).cast(pl.String) + clocks
