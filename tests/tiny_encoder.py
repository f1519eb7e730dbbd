"""A folder with a tiny ONNX encoder, whose vectors are easy to work out: one for each word."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper, save

WORDS = ["[UNK]", "[CLS]", "cat", "dog", "kitten", "puppy", "car", "bus", "lorry", "van", "query"]


def word_vectors(seed=0):
    """The animals lie close together, and so do the vehicles."""
    vectors = np.random.default_rng(seed).normal(size=(len(WORDS), 6)) / 5
    vectors[2:6, 0] += 2
    vectors[6:10, 1] += 2
    return vectors.astype(np.float32)


def expected_vector(text, max_tokens=256):
    ids = [1, *(WORDS.index(w) if w in WORDS else 0 for w in text.split())][:max_tokens]
    mean = word_vectors()[ids].mean(axis=0)
    return mean / np.linalg.norm(mean)


def write_graph(folder, seed=0, quantized=False):
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["states"])]
    if quantized:
        nodes.append(helper.make_node("DynamicQuantizeLinear", ["states"], ["q", "scale", "zero"]))
        nodes.append(helper.make_node("DequantizeLinear", ["q", "scale", "zero"], ["rounded"]))
    nodes.append(helper.make_node("Identity", nodes[-1].output, ["last_hidden_state"]))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(word_vectors(seed), "table")],
    )
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    save(model, folder / "onnx" / "model.onnx")


def write_encoder(folder, **options):
    write_graph(folder, **options)
    single = [
        {"SpecialToken": {"id": "[CLS]", "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": single,
            "pair": [*single, {"Sequence": {"id": "B", "type_id": 0}}],
            "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [1], "tokens": ["[CLS]"]}},
        },
        "model": {
            "type": "WordLevel",
            "vocab": {w: i for i, w in enumerate(WORDS)},
            "unk_token": "[UNK]",
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
