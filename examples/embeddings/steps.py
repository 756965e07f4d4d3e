import textwrap
from collections.abc import Iterator

from sentence_transformers import SentenceTransformer

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")  # once for each worker
CAPS = {"embed": {"batch": 32}}


def chunks(text: str, call, size=500) -> Iterator[dict]:
    """Cuts each page between words. pdftotext ends a page with a form feed."""
    for page, content in enumerate(text.split("\f"), 1):
        for chunk in textwrap.wrap(content, size):
            yield {"file": call.source.path, "page": page, "text": chunk}


def embed(rows: list[dict]) -> list[dict]:
    """Adds the vector of each row's text."""
    vectors = model.encode([row["text"] for row in rows])
    return [{**row, "vector": vector} for row, vector in zip(rows, vectors)]
