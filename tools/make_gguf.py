"""Convert a SmolLM2 or SmolLM3 chat model from Hugging Face into a GGUF file for llama-server."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download


class Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str


# By the `model_type` in the model's config.json.
FAMILIES = {
    "llama": Family(gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}


def read_json(model: str, name: str) -> Any:
    return json.loads(Path(hf_hub_download(model, name)).read_bytes())


def list_weight_files(model: str, config: dict[str, Any]) -> list[str]:
    if config["model_type"] == "llama":
        return ["model.safetensors"]
    return sorted(set(read_json(model, "model.safetensors.index.json")["weight_map"].values()))


def read_weights(model: str, file: str) -> Iterator[tuple[str, np.ndarray]]:
    stored = Path(hf_hub_download(model, file)).read_bytes()
    for name, tensor in sorted(safetensors.deserialize(stored)):
        if tensor["dtype"] != "BF16":
            raise SystemExit(f"{model}: {name} is {tensor['dtype']}, and only BF16 is supported.")
        # numpy has no bfloat16, which is the upper half of a float32.
        bits = np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16
        yield name, bits.view(np.float32).reshape(tensor["shape"])


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer: gguf.GGUFWriter, model: str, config: dict[str, Any]) -> None:
    tokenizer = read_json(model, "tokenizer.json")
    ids = tokenizer["model"]["vocab"]
    ids |= {added["content"]: added["id"] for added in tokenizer["added_tokens"]}
    kinds = [gguf.TokenType.NORMAL] * len(ids)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = (
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        )
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(FAMILIES[config["model_type"]].pre_tokenizer)
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types(kinds)
    writer.add_add_bos_token(False)  # the chat template opens the conversation itself
    if config["model_type"] == "smollm3":
        hf_hub_download(model, "chat_template.jinja")
    folder = Path(hf_hub_download(model, "tokenizer_config.json")).parent
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def add_weights(writer: gguf.GGUFWriter, model: str, config: dict[str, Any]) -> None:
    names = gguf.TensorNameMap(
        FAMILIES[config["model_type"]].architecture, config["num_hidden_layers"]
    )
    head_size = config["hidden_size"] // config["num_attention_heads"]
    files = list_weight_files(model, config)
    for name, weights in (found for file in files for found in read_weights(model, file)):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = weights[rotary_order(len(weights), head_size)]
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim > 1 else "F32"]
        target = f"{names[name.removesuffix('.weight')]}.weight"
        writer.add_tensor(target, gguf.quantize(weights, kind), raw_dtype=kind)


def rotary_order(rows: int, head_size: int) -> list[int]:
    """Hugging Face rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    half = head_size // 2
    heads = range(0, rows, head_size)
    return [head + i + offset for head in heads for i in range(half) for offset in (0, half)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    args = parser.parse_args()

    # An interrupted conversion must not look like a finished one.
    partial = args.output.with_suffix(".partial")
    config = read_json(args.model, "config.json")
    architecture = FAMILIES[config["model_type"]].architecture
    writer = gguf.GGUFWriter(partial, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name(args.model)
    add_shape(writer, config)
    add_vocabulary(writer, args.model, config)
    add_weights(writer, args.model, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(args.output)


if __name__ == "__main__":
    main()
