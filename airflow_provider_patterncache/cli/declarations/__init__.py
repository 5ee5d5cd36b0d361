"""The commands and their options, declared once for ``patterncache`` and ``airflow patterncache``."""

from airflow_provider_patterncache.cli.declarations import caches, consumers, diagnosis, exports, starting

COMMANDS = (*starting.COMMANDS, *caches.COMMANDS, *exports.COMMANDS, *consumers.COMMANDS, *diagnosis.COMMANDS)
