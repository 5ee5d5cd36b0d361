"""Commands that build, read and look after caches."""

from airflow_provider_patterncache.cli.declarations.options import (
    ANY_NAME,
    FRAME_TIMES,
    FROM_XML,
    MODE,
    NAME,
    Command,
    duration,
    number,
    option,
    switch,
)

COMMANDS = (
    Command("preview", "matches", "Print the count and the first matches, from the cache if there is one", (
        NAME,
        option("--limit", type=number(0, 10**9), default=10, metavar="N", help="default: 10"),
        switch("--live", "ask AF even if there is a cache"),
        FROM_XML,
        *FRAME_TIMES,
    )),
    Command("build", "matches", "Build a cache, without a scheduler", (
        NAME,
        switch("--accept-removals", "accept the losses of the held-back build that was last shown"),
        option("--accept-build", dest="accept_removals", default=False, metavar="ID", help="or of this one"),
    )),
    Command("matches", "matches", "Print every match", (NAME, MODE)),
    Command("status", "operate", "Show the states of caches, consumers and loads, or of one pattern's", (
        ANY_NAME,
        switch("--check", "exit with 1 if a cache is in Error or overdue, or a consumer is failing or behind"),
        option("--max-lag", type=duration, metavar="DURATION", help="default: three of each consumer's intervals"),
        switch("--consumers", "only the consumers and loads"),
        option("--consumer", help="only this one, with its runs, failing matches and silent streams"),
    )),
    Command("purge", "operate", "Delete the builds that no reader needs. Watermarks stay", (ANY_NAME,)),
    Command("db", "operate", "Upgrade the store to this release's format", (
        option("action", choices=["upgrade"], help="safe to run twice, or twice at once"),
    )),
)  # fmt: skip
