"""Chat models with random weights, whose words are w0, w1 and so on. They need no download."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

TEMPLATE = "{% for message in messages %}{{ message.content }} {% endfor %}w3"


def save_random_model(folder, config, ends=1, device="cpu", dtype=torch.float32):
    """Each of the last `ends` words ends a reply."""
    size = config.get_text_config().vocab_size
    words = Tokenizer(models.WordLevel({f"w{number}": number for number in range(size)}, unk_token="w0"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, chat_template=TEMPLATE).save_pretrained(folder)
    kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    torch.manual_seed(0)
    with torch.device(device):
        network = kind.from_config(config, dtype=dtype).eval()
    network.generation_config = transformers.GenerationConfig(
        eos_token_id=list(range(size - ends, size)) or None, pad_token_id=0, decoder_start_token_id=0
    )
    network.save_pretrained(folder)
    return network


def text_of(tokens):
    return " ".join(f"w{token}" for token in tokens)
