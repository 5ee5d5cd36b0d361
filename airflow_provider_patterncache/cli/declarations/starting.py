"""Commands for a first look and a first pattern."""

from airflow_provider_patterncache.cli.declarations.options import PORT, WHICH_DATABASE, Command, number, option, switch

COMMANDS = (
    Command("demo", "serve", "Run the simulator, Airflow and the examples on this machine", (
        switch("--check", "run the examples to the end, print the counts and exit"),
        option("--home", metavar="FOLDER", help="keep Airflow's files here (default: a temporary folder)"),
        option("--port", type=PORT, help="Airflow's port (default: 8080 if it is free)"),
    )),
    Command("simulate", "serve", "Serve a generated plant or an AF XML export as PI Web API", (
        option("--xml", metavar="FILE", help="an AF XML export"),
        option("--elements", type=number(10, 5_000_000), metavar="N", help="the generated plant's size"),
        option("--port", type=PORT, default=8765, help="default: 8765; 0 takes any free one"),
        option("--host", default="127.0.0.1", help="where to listen, for a container (default: 127.0.0.1)"),
        option("--login", metavar="USER:PASSWORD", help="require this Basic login"),
        option("--set", action="append", metavar="NAME=VALUE", help="a switch, such as request_latency=0.03"),
    )),
    Command("browse", "start", "Show a database's tree, its templates, or an element's attributes", (
        option("element", metavar="ELEMENT", nargs="?", help="start here (default: the database)"),
        option("--depth", type=number(1, 20), default=2, help="levels of the tree (default: 2)"),
        switch("--templates", "list the templates with their attributes"),
        switch("--attributes", "list the element's attributes with their values"),
        *WHICH_DATABASE,
    )),
    Command("init", "start", "Write a loader DAG and a starter definition from what is in AF", (
        option("folder", metavar="FOLDER", nargs="?", default="dags", help="the DAGs folder (default: dags)"),
        *WHICH_DATABASE,
    )),
    Command("validate", "definitions", "Check the definitions, offline", (
        option("--from-xml", metavar="FILE", help="also check every name against an AF XML export"),
    )),
    Command("schema", "definitions", "Print the JSON Schema of a definitions file"),
)  # fmt: skip
