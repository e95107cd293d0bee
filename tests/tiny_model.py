"""A GGUF model of 200 kB for the real llama.cpp server. It answers "ok" to everything."""

import gguf
import numpy as np

WIDTH = 32
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
END, LETTER_O, LETTER_K = 2, 3 + ord("o"), 3 + ord("k")
OWN_TEMPLATE = "{% for each in messages %}[{{ each.role }}]{{ each.content }}{% endfor %}[reply]"


def write_tiny_model(path, template=OWN_TEMPLATE):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(131072)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(TOKENS)
    writer.add_token_scores([0.0] * len(TOKENS))
    kinds = gguf.TokenType
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL] + [kinds.BYTE] * 256)
    writer.add_chat_template(template)
    for name, weights in _tensors().items():
        writer.add_tensor(f"{name}.weight", weights.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def _tensors():
    """The layer adds nothing, so each token depends only on the one before it."""
    state = np.zeros(len(TOKENS), int)
    state[LETTER_O], state[LETTER_K] = 1, 2
    output = np.zeros((len(TOKENS), WIDTH))
    output[LETTER_O, 0] = output[LETTER_K, 1] = output[END, 2] = 4
    output[LETTER_O, 2] = 2  # when the end is forbidden, it says "ok" again
    output[3 + ord('"'), :] = output[3 + ord("}"), :] = 1  # under a JSON grammar, it closes
    matrices = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    return {
        "token_embd": np.eye(WIDTH)[state],
        "output": output,
        **dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), np.ones(WIDTH)),
        **{f"blk.0.{name}": np.zeros((WIDTH, WIDTH)) for name in matrices},
    }
