"""The tokenizer classes of `transformers`: which one a folder asks for, and its defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

GENERIC = "TokenizersBackend"


@dataclass(frozen=True)
class TokenizerClass:
    """`tokens` holds the default of each `<key>_token`; `model_types` are `config.json`'s."""

    name: str
    tokens: Mapping[str, str] = field(default_factory=dict)
    model_types: str = ""
    padding_side: Literal["left", "right"] | None = None


_END = "<|endoftext|>"
_GPT2 = {"bos": _END, "eos": _END, "unk": _END}
_LLAMA = {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}
_ROBERTA = _LLAMA | {"sep": "</s>", "pad": "<pad>", "cls": "<s>", "mask": "<mask>"}
_BERT = {"unk": "[UNK]", "sep": "[SEP]", "pad": "[PAD]", "cls": "[CLS]", "mask": "[MASK]"}
_ALBERT = _BERT | {"bos": "[CLS]", "eos": "[SEP]", "unk": "<unk>", "pad": "<pad>"}

CLASSES = {
    entry.name: entry
    for entry in [
        TokenizerClass("Albert", _ALBERT, "albert yoso"),
        TokenizerClass(
            "Bert",
            _BERT,
            "bert blip bros chinese_clip convbert distilbert electra ernie git layoutlm "
            "megatron-bert nomic_bert squeezebert vilt visual_bert",
        ),
        TokenizerClass("Camembert", _ROBERTA, "camembert"),
        TokenizerClass(
            "CLIP",
            _GPT2 | {"bos": "<|startoftext|>", "pad": _END},
            "clip clipseg groupvit owlv2 owlvit xclip",
        ),
        TokenizerClass("CodeGen", _GPT2),
        TokenizerClass("DPRQuestionEncoder", _BERT, "dpr"),
        TokenizerClass("GPT2", _GPT2, "codegen gpt2 gpt_neo gptj opt phi starcoder2"),
        TokenizerClass("GPTNeoX", _GPT2 | {"pad": "<|padding|>"}, "gpt_neox mamba mpt olmo rwkv"),
        TokenizerClass("LayoutLMv3", _ROBERTA, "layoutlmv3"),
        TokenizerClass("Llama", _LLAMA, "idefics idefics2", "left"),
        TokenizerClass("MPNet", _ROBERTA | {"unk": "[UNK]"}, "mpnet"),
        TokenizerClass(
            "Qwen2",
            {"eos": _END, "unk": _END, "pad": _END},
            "qwen2 qwen2_5_vl qwen2_moe qwen2_vl qwen3 qwen3_moe",
        ),
        TokenizerClass(
            "Roberta", _ROBERTA, "bart clap data2vec-text ibert led lilt longformer mvp roberta"
        ),
        TokenizerClass("SentencePieceBackend"),
        TokenizerClass(
            "T5", {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"}, "mt5 switch_transformers t5"
        ),
        TokenizerClass(
            GENERIC,
            model_types="arctic aria bigbird_pegasus ernie4_5 ernie4_5_moe fuyu h2ovl_chat "
            "internlm2 internlm3 jamba llava llava_next minicpm3 minicpmv ministral mistral "
            "mistral3 mixtral modernbert modernbert-decoder nemotron nystromformer openvla "
            "pegasus_x persimmon phi3 phi3_v phimoe pix2struct pixtral umt5 vipllava "
            "xlm-roberta-xl",
        ),
        TokenizerClass("Whisper", _GPT2, "whisper"),
        TokenizerClass("XLMRoberta", _ROBERTA, "xlm-roberta xmod"),
        TokenizerClass("XLNet", _ROBERTA | {"sep": "<sep>", "cls": "<cls>"}, "xlnet", "left"),
    ]
}
ALIASES = {
    **dict.fromkeys(("Bart", "LED", "Longformer", "Mvp"), "Roberta"),
    **dict.fromkeys(("DistilBert", "Electra", "LayoutLM", "MobileBert", "SqueezeBert"), "Bert"),
    **dict.fromkeys(("DPRContextEncoder", "DPRReader"), "DPRQuestionEncoder"),
    "PreTrained": GENERIC,
}
BY_MODEL_TYPE = {kind: entry for entry in CLASSES.values() for kind in entry.model_types.split()}


def choose_class(declared: str | None, model_type: str | None) -> TokenizerClass | None:
    """The class that `AutoTokenizer` takes, or `None` if it is not one of those above."""
    registered = BY_MODEL_TYPE.get(model_type or "")
    if not declared:
        return CLASSES[GENERIC] if model_type == "llama" else registered
    # For these model types `transformers` overrules the class that the folder declares.
    if registered and (registered.name == GENERIC or model_type == "qwen2"):
        return registered
    name = declared.removesuffix("Fast").removesuffix("Tokenizer")
    return CLASSES.get(ALIASES.get(name, name))
