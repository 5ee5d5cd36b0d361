"""The simulator, Airflow and the examples, on loopback."""
