"""Commands that hand matches on."""

from airflow_provider_patterncache.cli.declarations.options import (
    FRAME_TIMES,
    MODE,
    NAME,
    Command,
    number,
    option,
    switch,
)

COMMANDS = (
    Command("export", "exports", "Write the flat rows to a file, a SQL table or a Delta table", (
        NAME,
        option("path", metavar="FILE", nargs="?", help="a .csv, .jsonl or .parquet file, here or in object storage"),
        option("--format", choices=["csv", "jsonl", "parquet"], help="default: by the file's ending"),
        option("--table", help="a table, as NAME or SCHEMA.NAME"),
        option("--delta", metavar="FOLDER", help="a Delta table, here or in object storage"),
        option("--conn-id", help="the connection to the table's server, or to the object storage"),
        switch("--history", "keep every version of each row in the table, with valid_from and valid_to"),
        MODE,
        *FRAME_TIMES,
    )),
    Command("changes", "exports", "Print one page of the net changes since a consumer's bookmark", (
        NAME,
        option("--consumer", required=True, help="whose bookmark"),
        option("--limit", type=number(1, 100_000), default=100_000, metavar="N", help="default: 100,000"),
        switch("--ack", "move the bookmark once the page is printed"),
        switch("--resync", "start again from nothing; leave it out for the pages that follow"),
    )),
)  # fmt: skip
