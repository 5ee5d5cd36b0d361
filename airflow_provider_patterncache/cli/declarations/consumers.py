"""Commands for consumers and their values."""

from airflow_provider_patterncache.cli.declarations.options import NAME, Command, option

COMMANDS = (
    Command("watermarks", "consumers", "List watermarks with their lag, reset them, or carry one over", (
        NAME,
        option("--consumer", help="whose watermarks (default for listing: all)"),
        option("--frames", metavar="NAME", help="those of the pattern's pairs with these event frames"),
        option("--reset", nargs="+", metavar="KEY", help="forget these keys' watermarks, or 'all'"),
        option("--to", metavar="TIME", help="with --reset: set them to this time instead"),
        option("--carry", nargs=2, metavar=("OLD_KEY", "NEW_KEY"), help="to a replacement's match"),
    )),
)  # fmt: skip
