"""The rules. Nothing here touches a network, a database or Airflow."""
