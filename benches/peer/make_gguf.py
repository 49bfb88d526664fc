#!/usr/bin/env python3
"""Turn a SmolLM2 or Granite model from Hugging Face into a GGUF file for llama.cpp and aprt.

llama.cpp itself quantizes, so the file has the same mix of tensor types as those that
people download. f16 does not need llama-cpp-python.
"""

import argparse
import ctypes
import json
import os
import sys
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")


def read(folder: str, name: str) -> Any:
    return json.loads(Path(folder, name).read_bytes())


def interleave_rope(weight: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Hugging Face keeps each head's rotary halves apart; GGUF interleaves them."""
    rows, cols = weight.shape
    return (
        weight.reshape(heads, 2, rows // heads // 2, cols)
        .swapaxes(1, 2)
        .reshape(rows, cols)
    )


def add_tokenizer(out: gguf.GGUFWriter, folder: str, config: dict[str, Any]) -> None:
    tokenizer = read(folder, "tokenizer.json")
    special = {t["id"] for t in tokenizer["added_tokens"] if t["special"]}
    added = {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    by_id = sorted(
        (tokenizer["model"]["vocab"] | added).items(), key=lambda pair: pair[1]
    )
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("refact" if config["model_type"] == "granite" else "smollm")
    out.add_token_list([text for text, _ in by_id])
    out.add_token_types(
        [
            gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL
            for _, i in by_id
        ]
    )
    out.add_token_merges(
        [m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]]
    )
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(read(folder, "tokenizer_config.json")["chat_template"])


def write_f16(folder: str, path: str) -> None:
    config = read(folder, "config.json")
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    out = gguf.GGUFWriter(path, config["model_type"])
    if config["model_type"] == "granite":
        out.add_attention_scale(config["attention_multiplier"])
        out.add_embedding_scale(config["embedding_multiplier"])
        out.add_residual_scale(config["residual_multiplier"])
        out.add_logit_scale(config["logits_scaling"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads)
    out.add_head_count_kv(kv_heads)
    out.add_rope_dimension_count(config["hidden_size"] // heads)
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_vocab_size(config["vocab_size"])
    add_tokenizer(out, folder, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for shard in sorted(Path(folder).glob("model*.safetensors")):
        with safe_open(shard, "np") as weights:
            for key in weights.keys():  # noqa: SIM118  (not iterable)
                tensor = weights.get_tensor(key).astype(np.float32)
                if "q_proj" in key:
                    tensor = interleave_rope(tensor, heads)
                if "k_proj" in key:
                    tensor = interleave_rope(tensor, kv_heads)
                name = names.get_name(key, try_suffixes=(".weight",))
                if name is None:
                    sys.exit(f"GGUF has no name for the tensor {key}")
                out.add_tensor(
                    name, tensor.astype(np.float16) if tensor.ndim == 2 else tensor
                )
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def quantize(source: str, target: str, kind: str) -> None:
    import llama_cpp

    params = llama_cpp.llama_model_quantize_default_params()
    params.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind.upper()}")
    if llama_cpp.llama_model_quantize(
        source.encode(), target.encode(), ctypes.byref(params)
    ):
        sys.exit(f"llama.cpp could not quantize {source}")


def shards(model: str) -> set[str]:
    if "SmolLM2" in model:
        return {"model.safetensors"}
    index = hf_hub_download(model, "model.safetensors.index.json")
    return set(json.loads(Path(index).read_bytes())["weight_map"].values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a Hugging Face id or a folder")
    parser.add_argument("target", metavar="OUT.gguf")
    parser.add_argument(
        "kind", nargs="?", default="q4_k_m", choices=["f16", "q8_0", "q4_k_m"]
    )
    args = parser.parse_args()
    folder = args.model
    if not os.path.isdir(folder):
        # By name, since a mirror of the hub may not list a model's files.
        paths = [
            hf_hub_download(args.model, name) for name in (*FILES, *shards(args.model))
        ]
        folder = os.path.dirname(paths[0])
    if args.kind == "f16":
        write_f16(folder, args.target)
    else:
        write_f16(folder, args.target + ".f16")
        quantize(args.target + ".f16", args.target, args.kind)
        os.remove(args.target + ".f16")


if __name__ == "__main__":
    main()
