FROM apache/airflow:3.4.1
COPY --chown=airflow:root . /tmp/provider
RUN pip install --no-cache-dir "apache-airflow==${AIRFLOW_VERSION}" "/tmp/provider[postgres]"
