"""What would people write if we changed the causes of their text?

A language model becomes the kernel of a text node, through the public protocol alone: a `law` with
`sample` and `log_prob`. It needs the `text` extra, and downloads distilgpt2 on first use. The answers
are the language model's own beliefs about text, and no evidence about real writers.
"""

import functools

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import causalkit as ck

NAME = "distilbert/distilgpt2"
tokenizer, network = AutoTokenizer.from_pretrained(NAME), AutoModelForCausalLM.from_pretrained(NAME)
tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "left"


class Continuations:
    """The law of the text that follows each row's prompt."""

    def __init__(self, prompts):
        self.prompts = prompts

    def sample(self, size, rng):
        inputs = tokenizer(list(np.resize(self.prompts, size)), return_tensors="pt", padding=True)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(rng.integers(2**32))
            # top_k=0 draws from the whole distribution, which is the one that log_prob scores.
            tokens = network.generate(
                **inputs, do_sample=True, top_k=0, max_new_tokens=16, pad_token_id=tokenizer.pad_token_id
            )
        texts = tokenizer.batch_decode(tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        return np.array([text.strip() for text in texts], dtype=object)

    def log_prob(self, values):
        return np.array([score(prompt, text) for prompt, text in np.broadcast(self.prompts, values)])


@functools.cache  # An interval asks for the same scores hundreds of times.
@torch.no_grad()
def score(prompt, text):
    """The log probability that `text` is how the prompt goes on."""
    start, rest = tokenizer.encode(prompt), tokenizer.encode(" " + text)
    logits = network(torch.tensor([start + rest])).logits[0, len(start) - 1 : -1]
    return float(logits.log_softmax(dim=1)[range(len(rest)), rest].sum())


class LanguageModel(ck.Kernel):
    """Text that follows `template`, once the parents are filled in."""

    def __init__(self, template):
        self.template = template

    def law(self, parents):
        rows = pd.DataFrame(self.family.decode(parents)).to_dict("records")
        return Continuations(np.array([self.template.format(**row) for row in rows], dtype=object))


# Your data goes here.
data = pd.DataFrame(
    {
        "topic": ["restaurant", "restaurant", "film", "film"],
        "verdict": ["wonderful", "terrible", "wonderful", "terrible"],
        "review": ["The best pasta in town.", "The soup was cold.", "I laughed a lot.", "I left early."],
    }
)
kernels = {"review": LanguageModel("Review: This {topic} was {verdict}.")}
model = ck.Model("topic -> verdict -> review <- topic", kernels, types={"review": "text"}).fit(data)

for verdict in ("wonderful", "terrible"):
    print(f"do(verdict={verdict})")
    for row in model.sample(3, do={"verdict": verdict}).itertuples():
        print(f"  {row.topic}: {row.review!r}")

print(model.query(ck.Query("topic", given={"review": "The waiter was rude and the food was cold."})))
