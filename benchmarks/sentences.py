"""Real sentence embeddings: all-MiniLM-L6-v2 on the prose of the installed Python packages."""

import re
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

_MODEL, _BATCH, _MOST_TOKENS = "Xenova/all-MiniLM-L6-v2", 256, 32
_PROSE = re.compile(r"^[ #]*([A-Z][a-z]+(?: [\w,'()-]+){4,12})", re.MULTILINE)


def _sentences(count: int) -> list[str]:
    found: set[str] = set()
    for folder in ("stdlib", "purelib"):
        for file in Path(sysconfig.get_path(folder)).rglob("*.py"):
            found.update(_PROSE.findall(file.read_text(errors="ignore")))
    return np.random.default_rng(0).permutation(np.array(sorted(found), object))[:count].tolist()


def sentence_embeddings(count: int = 120_000) -> np.ndarray:
    """They take minutes, so they are kept in the temporary folder."""
    if (kept := Path(tempfile.gettempdir(), f"centroidal-sentences-{count}.npy")).exists():
        return np.load(kept)
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(_MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MOST_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(
        hf_hub_download(_MODEL, "onnx/model_quantized.onnx"), options
    )
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(_sentences(count))]
    lengths, rows = np.array([*map(len, tokens)]), np.empty((len(tokens), 384), np.float32)
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, len(alike) // _BATCH + 1):
            ids = np.array([tokens[row] for row in batch])
            given = {"input_ids": ids, "attention_mask": 1 + 0 * ids, "token_type_ids": 0 * ids}
            rows[batch] = model.run(None, given)[0].mean(axis=1)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    np.save(kept, rows)
    return rows
