"""The page inside Airflow."""
