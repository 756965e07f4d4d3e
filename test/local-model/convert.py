"""Writes a Llama checkpoint from Hugging Face as GGUF: convert.py FOLDER FILE.

llama.cpp's own converter is not in its conda package, and needs PyTorch.
"""

import json
import sys
from pathlib import Path

import numpy as np
from gguf import (
    MODEL_ARCH,
    BpeVocab,
    GGMLQuantizationType,
    GGUFWriter,
    SpecialVocab,
    TensorNameMap,
    TokenType,
    dequantize,
    quantize,
)
from gguf.utility import SafetensorsLocal

folder = Path(sys.argv[1])
config = json.loads((folder / "config.json").read_text())
writer = GGUFWriter(sys.argv[2], "llama")

for key, add in {
    "hidden_size": writer.add_embedding_length,
    "intermediate_size": writer.add_feed_forward_length,
    "max_position_embeddings": writer.add_context_length,
    "num_attention_heads": writer.add_head_count,
    "num_hidden_layers": writer.add_block_count,
    "num_key_value_heads": writer.add_head_count_kv,
    "rms_norm_eps": writer.add_layer_norm_rms_eps,
    "rope_theta": writer.add_rope_freq_base,
}.items():
    add(config[key])

tokens = [text for text, _, _ in BpeVocab(folder).all_tokens()]
added = json.loads((folder / "tokenizer.json").read_text())["added_tokens"]
controls = {token["content"] for token in added}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([TokenType.CONTROL if t in controls else TokenType.NORMAL for t in tokens])
SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

# Hugging Face rotates row i of a head with row i + size / 2, and llama.cpp rotates neighbours.
size = config["hidden_size"] // config["num_attention_heads"]
paired = np.arange(size) // 2 + np.arange(size) % 2 * (size // 2)
name_map = TensorNameMap(MODEL_ARCH.LLAMA, config["num_hidden_layers"])
Q8 = GGMLQuantizationType.Q8_0

with SafetensorsLocal(folder / "model.safetensors") as tensors:
    for source, tensor in tensors.items():
        name = name_map.get_name(source, try_suffixes=[".weight"])
        stored = np.asarray(tensor.mmap_bytes())
        weights = dequantize(stored, GGMLQuantizationType[tensor.dtype]).reshape(tensor.shape)
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            rows = np.arange(len(weights))
            weights = weights[rows - rows % size + paired[rows % size]]
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, quantize(weights, Q8), raw_dtype=Q8)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
