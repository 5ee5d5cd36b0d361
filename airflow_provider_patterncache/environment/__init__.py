"""What Airflow supplies: connections, settings and its records of DAGs."""
