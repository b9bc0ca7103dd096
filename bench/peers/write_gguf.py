"""Writes FOLDER/model.gguf from a tied Llama's files there, every matrix in TYPE. Usage: write_gguf.py FOLDER TYPE"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from safetensors.numpy import load_file


def main(folder: Path, type_name: str) -> None:
    config = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_tokenizer_model("none")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_width = config["hidden_size"] // config["num_attention_heads"]
    for name, value in load_file(folder / "model.safetensors").items():
        if "q_proj" in name or "k_proj" in name:  # its RoPE pairs neighbours, where transformers pairs halves
            value = value.reshape(-1, 2, head_width // 2, value.shape[1]).swapaxes(1, 2).reshape(value.shape)
        kind = gguf.GGMLQuantizationType[type_name if value.ndim == 2 else "F32"]
        data = gguf.quantize(value.astype(np.float32), kind)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), data, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
