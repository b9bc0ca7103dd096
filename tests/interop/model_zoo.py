"""Models that others wrote, with random weights, for imported.py and for the benchmarks.

A name is any of timm's, or "hf:" and a model type of transformers'.
"""

from collections.abc import Iterable
from typing import Any

LISTS = {
    "zoo": """resnet50 mobilenetv3_large_100 efficientnet_b0 convnext_tiny regnety_016 densenet121 inception_v3
        vit_base_patch16_224 swin_tiny_patch4_window7_224 mixer_b16_224 mobilevit_s hf:bert hf:distilbert hf:roberta
        hf:deberta-v2 hf:t5 hf:gpt_neox hf:mistral hf:qwen3 hf:gemma2""",
    "more": """deit_tiny_distilled_patch16_224 xcit_nano_12_p16_224 poolformer_s12 pvt_v2_b0 edgenext_xx_small
        ghostnet_100 levit_128s coat_lite_tiny efficientvit_b0 tf_efficientnet_lite0 resnest14d cait_xxs24_224
        eva02_tiny_patch14_224 maxvit_pico_rw_256 convnextv2_atto hf:gpt2 hf:albert hf:electra hf:bart hf:opt hf:bloom
        hf:llama hf:phi hf:gptj hf:mpnet hf:modernbert hf:falcon hf:olmo2 hf:mobilebert hf:convbert""",
}
# Decoders whose default configs have billions of parameters get this shape.
MODEST = {
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_hidden_layers": 8,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "head_dim": 128,
}
DEPTHS = ("num_hidden_layers", "num_decoder_layers", "decoder_layers")


def expand(names: Iterable[str]) -> list[str]:
    """The names, with the members of each list in its place."""
    return [name for given in names for name in LISTS.get(given, given).split()]


def build(name: str, small: bool) -> tuple[Any, tuple[Any, ...]]:
    """A module whose output is one tensor, and a batch for it. `small` cuts batch, length and depth down."""
    import torch

    if not name.startswith("hf:"):
        import timm

        model = timm.create_model(name)
        return model, (torch.randn(2 if small else 128, *model.default_cfg["input_size"]),)
    import transformers

    default = transformers.AutoConfig.for_model(name[3:])
    changes = (MODEST if default.hidden_size > 1024 else {}) | (dict.fromkeys(DEPTHS, 2) if small else {})
    fixed = {key for key in changes if isinstance(getattr(type(default), key, None), property)}
    known = {key: value for key, value in changes.items() if hasattr(default, key) and key not in fixed}
    config = transformers.AutoConfig.for_model(name[3:], **known, use_cache=False)
    batch, length = (2, 24) if small else (32, 256)
    ids = torch.randint(5, 1000, (batch, length))
    used = torch.randint(length // 2, length, (batch, 1))
    inputs = {"input_ids": ids, "attention_mask": (torch.arange(length) < used).long()}
    if config.is_encoder_decoder:
        inputs["decoder_input_ids"] = ids[:, : length // 2].clone()

    class HiddenStates(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = transformers.AutoModel.from_config(config)

        def forward(self, *given: torch.Tensor) -> Any:
            return self.model(**dict(zip(inputs, given, strict=True))).last_hidden_state

    return HiddenStates(), tuple(inputs.values())


def make_testable(model: Any) -> None:
    """Turns dropout off, and roughens tensors that start as one number, since zeros hide mistakes."""
    import torch

    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
        for key, value in vars(module).items():
            if "drop" in key and isinstance(value, float):
                setattr(module, key, 0.0)
    for tensor in model.state_dict().values():
        if tensor.is_floating_point() and tensor.numel() > 1 and tensor.min() == tensor.max():
            tensor += 0.1 * torch.randn_like(tensor)
