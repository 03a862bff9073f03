"""Tiny random models in the hub's layout, so that tests need no network.

    from tests.tiny_models import model_cache, write_tiny_model  # noqa: F401

    embedder = load("dinov2", folder=write_tiny_model(tmp_path / "model", "dinov2"))

Their vectors mean little, but a picture's is nearer to its copies' than to other pictures'.
Importing the fixture `model_cache` keeps a module's graphs out of the user's cache.
"""

import io
import json
import string

import numpy as np
import pytest
import sentencepiece
from safetensors.numpy import save_file

WIDTH, LAYERS, VOCABULARY = 32, 2, 64
SIZES = {"hidden_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 2}


@pytest.fixture(autouse=True)
def model_cache(monkeypatch, tmp_path):
    """The folder of the test's own cached graphs."""
    monkeypatch.setenv("RETRIEVAL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "models"


def write_tiny_model(folder, name, seed=0):
    """Writes a "dinov2" or a "siglip" whose vectors have WIDTH dimensions, and returns `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = _Weights(seed)
    config = {"dinov2": _dinov2, "siglip": _siglip}[name](weights)
    (folder / "config.json").write_text(json.dumps({"model_type": name} | config))
    save_file(weights.arrays, folder / "model.safetensors")
    if name == "siglip":
        (folder / "spiece.model").write_bytes(_tokeniser())
    return folder


class _Weights:
    def __init__(self, seed):
        self.arrays, self.random = {}, np.random.default_rng(seed)

    def add(self, name, *shape, mean=0.0, spread=0.2):
        self.arrays[name] = np.float32(self.random.normal(mean, spread, shape))

    def linear(self, name, outputs=WIDTH, inputs=(WIDTH,)):
        self.add(f"{name}.weight", outputs, *inputs, spread=np.prod(inputs) ** -0.5)
        self.add(f"{name}.bias", outputs, spread=0.1)

    def norm(self, name):
        self.add(f"{name}.weight", WIDTH, mean=1)
        self.add(f"{name}.bias", WIDTH, spread=0.1)

    def block(self, prefix, norms, linears):
        for name in norms:
            self.norm(f"{prefix}.{name}")
        for name in linears:
            self.linear(f"{prefix}.{name}")
        self.linear(f"{prefix}.mlp.fc1", outputs=2 * WIDTH)
        self.linear(f"{prefix}.mlp.fc2", inputs=(2 * WIDTH,))


def _dinov2(weights):
    weights.linear("embeddings.patch_embeddings.projection", inputs=(3, 28, 28))
    weights.add("embeddings.cls_token", 1, 1, WIDTH)
    weights.add("embeddings.mask_token", 1, WIDTH)
    weights.add("embeddings.position_embeddings", 1, 1 + 11 * 11, WIDTH)
    linears = [f"attention.attention.{name}" for name in ("query", "key", "value")]
    for prefix in (f"encoder.layer.{i}" for i in range(LAYERS)):
        weights.block(prefix, ["norm1", "norm2"], [*linears, "attention.output.dense"])
        weights.add(f"{prefix}.layer_scale1.lambda1", WIDTH, mean=0.7)
        weights.add(f"{prefix}.layer_scale2.lambda1", WIDTH, mean=0.7)
    weights.norm("layernorm")
    shape = {"image_size": 11 * 28, "patch_size": 28, "mlp_ratio": 2}
    return SIZES | shape | {"hidden_act": "gelu", "layer_norm_eps": 1e-6}


def _siglip(weights):
    linears = [f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")]
    for tower, positions in (("vision_model", 7 * 7), ("text_model", 64)):
        weights.add(f"{tower}.embeddings.position_embedding.weight", positions, WIDTH)
        for i in range(LAYERS):
            weights.block(f"{tower}.encoder.layers.{i}", ["layer_norm1", "layer_norm2"], linears)
    weights.linear("vision_model.embeddings.patch_embedding", inputs=(3, 32, 32))
    weights.norm("vision_model.post_layernorm")
    weights.block("vision_model.head", ["layernorm"], ["attention.out_proj"])
    weights.add("vision_model.head.probe", 1, 1, WIDTH, spread=1)
    weights.add("vision_model.head.attention.in_proj_weight", 3 * WIDTH, WIDTH)
    weights.add("vision_model.head.attention.in_proj_bias", 3 * WIDTH)
    weights.add("text_model.embeddings.token_embedding.weight", VOCABULARY, WIDTH, spread=1)
    weights.norm("text_model.final_layer_norm")
    weights.linear("text_model.head")
    weights.add("logit_scale", 1)
    weights.add("logit_bias", 1)
    sizes = SIZES | {"intermediate_size": 2 * WIDTH}
    return {
        "vision_config": sizes | {"patch_size": 32},
        "text_config": sizes | {"vocab_size": VOCABULARY},
    }


def _tokeniser():
    """One token for each letter, digit and space, with SigLIP's ids for the special ones."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([f"{string.ascii_lowercase} {string.digits}"]),
        model_writer=model,
        model_type="char",
        normalization_rule_name="identity",
        vocab_size=VOCABULARY,
        hard_vocab_limit=False,
        minloglevel=2,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
    )
    return model.getvalue()
