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


def token_states(text, seed=0):
    return word_vectors(seed)[[1, *(WORDS.index(w) if w in WORDS else 0 for w in text.split())]]


def expected_vector(text):
    mean = token_states(text).mean(axis=0)
    return mean / np.linalg.norm(mean)


def write_graph(folder, seed=0, quantized=False, weights=None, with_head=False):
    """`weights` names a file for the table. The head gives the maximum over the tokens."""
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["states"])]
    if quantized:
        nodes.append(helper.make_node("DynamicQuantizeLinear", ["states"], ["q", "scale", "zero"]))
        nodes.append(helper.make_node("DequantizeLinear", ["q", "scale", "zero"], ["rounded"]))
    nodes.append(helper.make_node("Identity", nodes[-1].output, ["last_hidden_state"]))
    outputs = ["last_hidden_state"]
    if with_head:
        outputs.append("sentence_embedding")
        nodes.append(helper.make_node("ReduceMax", ["states"], outputs[1:], axes=[1], keepdims=0))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(word_vectors(seed), "table")],
    )
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    path = str(folder / "onnx" / "model.onnx")
    save(model, path, save_as_external_data=bool(weights), location=weights, size_threshold=0)


def write_static_graph(folder):
    """It takes all texts' tokens in one row, and gives the vector of each text's first."""
    nodes = [
        helper.make_node("Gather", ["input_ids", "offsets"], ["firsts"]),
        helper.make_node("Gather", ["table", "firsts"], ["embeddings"]),
    ]
    graph = helper.make_graph(
        nodes,
        "static",
        [helper.make_tensor_value_info(name, TensorProto.INT64, [name]) for name in nodes[0].input],
        [helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(word_vectors(), "table")],
    )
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
