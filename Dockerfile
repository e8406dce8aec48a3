FROM python:3.11-slim

WORKDIR /app
COPY pyproject.toml constraints.txt README.md ./
COPY worker worker
COPY cli cli
COPY web web
RUN pip install --no-cache-dir -c constraints.txt '.[web,semantic,llm]' \
    && useradd --create-home --uid 10001 bayestream

USER bayestream
RUN mkdir -p ~/.cache/huggingface
ENTRYPOINT ["bayestream"]
CMD ["worker"]
