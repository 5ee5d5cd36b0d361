"""Commands that explain and check."""

from airflow_provider_patterncache.cli.declarations.options import FROM_XML, NAME, Command, number, option, switch

COMMANDS = (
    Command("why", "investigate", "Say why an element is or is not matched", (
        NAME,
        option("element", metavar="ELEMENT", help="a GUID, a path or a name"),
        FROM_XML,
    )),
    Command("diff", "investigate", "Show what a rebuild would add, remove and change", (
        NAME,
        FROM_XML,
        option("--base", metavar="PATH", help="compare with these definitions in place of the cache"),
        option(
            "--fail-on", choices=["added", "removed", "changed"], nargs="+", action="extend", default=[],
            help="exit with 1 if any match would be",
        ),
    )),
    Command("explain", "investigate", "Print the requests that a build sends", (NAME,)),
    Command("verify", "verify", "Check a sample of matches and values against plain reads of your server", (
        NAME,
        option("--requests", type=number(1, 10**6), default=1000, metavar="N", help="send at most N (default: 1,000)"),
        option("--seed", type=number(0, 10**9), default=1, metavar="N", help="another number takes another sample"),
        switch("--details", "also log what differs, with names and values"),
    )),
    Command("doctor", "doctor", "Check the definitions, connections, logins, store and executor"),
)  # fmt: skip
