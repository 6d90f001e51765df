"""An answer's likelihood as transformers' own loss gives it, in one forward pass for each prompt and answer."""

import torch


@torch.no_grad()
def log_likelihood(transformer, tokenizer, prompt, answer):
    ending = tokenizer.encode(answer, add_special_tokens=False)
    if transformer.config.is_encoder_decoder:
        inputs, labels = tokenizer.encode(prompt), ending
    else:
        chat = tokenizer.apply_chat_template([{"role": "user", "content": prompt}], add_generation_prompt=True)
        inputs, labels = chat["input_ids"] + ending, [-100] * len(chat["input_ids"]) + ending
    return -len(ending) * transformer(input_ids=torch.tensor([inputs]), labels=torch.tensor([labels])).loss.item()
