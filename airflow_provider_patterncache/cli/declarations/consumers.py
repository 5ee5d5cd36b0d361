"""Commands for consumers and their values."""

from airflow_provider_patterncache.cli.declarations.options import MODE, NAME, Command, option, switch

_FROM = option(
    "--from", dest="start", metavar="TIME", required=True, help="with its zone, or a duration such as '2 days'"
)
_WHERE = option("--where", action="append", metavar="ROLE=VALUE", help="only these matches, as in a lookup")

COMMANDS = (
    Command("values", "values", "Read the values of a range of time, once", (
        NAME,
        option("path", metavar="FILE", nargs="?", help="a .csv, .jsonl or .parquet file (default: print them)"),
        _FROM,
        option("--to", dest="end", metavar="TIME", help="default: now"),
        option("--read", choices=["recorded", "interpolated", "summary", "time_in_state"], help="default: recorded"),
        option("--step", metavar="DURATION", help="such as '10 minutes' or '1 day'"),
        option("--timezone", metavar="ZONE", help="of the steps (default: UTC)"),
        option("--of", nargs="+", metavar="MEASURE", help="for a summary, such as average maximum"),
        option("--weighting", choices=["time", "event"], help="for a summary (default: time)"),
        option("--per", metavar="UNIT", help="for a total: the rate's time unit, such as hour"),
        switch("--previous", "add the last recorded value before the range"),
        option("--attributes", nargs="+", metavar="NAME", help="such as pump__flow (default: every stream)"),
        switch("--allow-missing", "go on without a stream that an element lacks"),
        switch("--wide", "a row per match and step"),
        _WHERE,
        MODE,
    )),
    Command("load", "values", "Run a load once, without a scheduler", (
        NAME,
        option("load", metavar="LOAD", help="one of the pattern's loads"),
    )),
    Command("replay", "consumers", "Have a consumer or a load get a range of time again, on its next run", (
        NAME,
        option("--consumer", required=True, help="a consumer, or a load"),
        option("--frames", metavar="NAME", help="for a consumer of the pattern's pairs with these event frames"),
        _FROM,
        option("--to", dest="end", metavar="TIME", help="default: now"),
        _WHERE,
    )),
    Command("watermarks", "consumers", "List watermarks with their lag, reset them, or carry one over", (
        NAME,
        option("--consumer", help="whose watermarks (default for listing: all)"),
        option("--frames", metavar="NAME", help="those of the pattern's pairs with these event frames"),
        option("--reset", nargs="+", metavar="KEY", help="forget these keys' watermarks, or 'all'"),
        option("--to", metavar="TIME", help="with --reset: set them to this time instead"),
        option("--carry", nargs=2, metavar=("OLD_KEY", "NEW_KEY"), help="to a replacement's match"),
        switch("--release", "let the next job that uses the consumer's name take it over"),
        switch("--forget", "delete all that is kept of a retired consumer"),
    )),
)  # fmt: skip
