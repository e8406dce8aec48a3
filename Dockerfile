FROM python:3.11-slim

WORKDIR /app
COPY pyproject.toml constraints.txt README.md ./
COPY worker worker
COPY cli cli
COPY web web
RUN pip install --no-cache-dir -c constraints.txt '.[web,semantic,llm]' \
    && useradd --create-home --uid 10001 bayestream

USER bayestream
# A new volume gets the owner of the folder that it covers.
RUN mkdir -p ~/.cache/huggingface && mkdir -m 700 ~/data
ENTRYPOINT ["bayestream"]
CMD ["worker"]
