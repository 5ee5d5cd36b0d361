"""Registration with Airflow."""
