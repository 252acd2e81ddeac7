"""A conditional variational autoencoder (Sohn, Lee and Yan 2015)."""

import math
from collections.abc import Sequence

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from torch import Tensor, nn

from causalkit_adapters.errors import BackendError
from causalkit_adapters.pyro.networks.layers import Program, perceptron, positive, shaped, width_of


class Autoencoder(Program):
    """`values = decode(code, context) + sd * noise`, where the code is standard normal whatever the context.

    Pixels lie between `black` and `black + 1`, and their sd stays fixed. Other values learn an sd each.
    Two things keep the parents' effect out of the code, without which a 3 set to 5 would stay a 3: the
    decoder only corrects a fixed linear `baseline` of the context, and the context gates both halves.
    """

    def __init__(
        self,
        context: int,
        inputs: int,
        shape: Sequence[int],
        hidden: Sequence[int],
        latent: int,
        black: np.ndarray | None,
        encoder: nn.Module | None,
        decoder: nn.Module | None,
    ) -> None:
        super().__init__()
        size, width, self.latent = math.prod(shape), hidden[0], latent
        if encoder is None:
            self.encoder = nn.Linear(size, width)
        else:
            features = width_of(encoder, shape, "encoder")
            self.encoder = nn.Sequential(shaped(encoder, shape), nn.Linear(features, width))
        if decoder is not None and (found := width_of(decoder, [width], "decoder")) != size:
            raise BackendError(f"decoder= must return {size} numbers a row, and it returned {found}.")
        self.read_context = nn.Linear(context, width)
        self.to_code = nn.Sequential(nn.ReLU(), perceptron(hidden), nn.Linear(hidden[-1], 2 * latent))
        self.from_code = perceptron([latent + context, hidden[-1]])
        self.to_values = perceptron(hidden[::-1])
        self.encoder_gate = _gate(context, width, inputs)
        self.decoder_gate = _gate(context, hidden[-1], inputs)
        self.baseline = nn.Linear(context, size).requires_grad_(False)
        self.decoder = nn.Linear(width, size) if decoder is None else nn.Sequential(decoder, nn.Flatten())
        self.register_buffer("black", None if black is None else torch.tensor(black), persistent=False)
        self.log_sd = nn.Parameter(torch.zeros(size), requires_grad=black is None)

    def model(self, context: Tensor, values: Tensor) -> None:
        with pyro.plate("rows", len(values), device=values.device):
            code = pyro.sample("code", self._prior(values))
            pyro.sample("values", dist.Normal(*self.decode(context, code)).to_event(1), obs=values)

    def guide(self, context: Tensor, values: Tensor) -> None:
        with pyro.plate("rows", len(values), device=values.device):
            pyro.sample("code", dist.Normal(*self.encode(context, values)).to_event(1))

    def encode(self, context: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """The guide's mean and sd of the code."""
        return self._guess(context, self.encoder(values))

    def decode(self, context: Tensor, code: Tensor) -> tuple[Tensor, Tensor]:
        """The mean of the values in each row, and their sd."""
        features = self.from_code(torch.cat([code, context], dim=1)) * self.decoder_gate(context)
        correction, baseline = self.decoder(self.to_values(features)), self.baseline(context)
        if self.black is None:
            return baseline + correction, self.log_sd.exp()
        log_odds = torch.logit(baseline - self.black, eps=0.01) + correction
        return self.black + torch.sigmoid(log_odds), self.log_sd.exp()

    def moments(self, context: Tensor, code: Tensor) -> Sequence[Tensor]:
        """`decode`, with an sd in every row."""
        return torch.broadcast_tensors(*self.decode(context, code))

    def propose(self, context: Tensor, values: Tensor, shocks: Tensor) -> tuple[Tensor, Tensor]:
        """A code from the guide for each of a row's normal `shocks`, and its log importance weight."""
        centre, spread = self.encode(context, values)
        codes = centre[:, None] + spread[:, None] * shocks
        fits = torch.stack([self._log_likelihood(context, code, values) for code in codes.unbind(1)], dim=1)
        return codes, fits + (shocks**2 - codes**2).sum(2) / 2 + spread.log().sum(1, keepdim=True)

    @torch.no_grad()
    def completed(self, context: Tensor, values: Tensor, *gaps: Tensor) -> tuple[Tensor, Tensor]:
        """Each missing label drawn from its posterior, which makes SVI a stochastic EM.

        `gaps` holds the log prior of each way to fill a row in, and then the one-hot states of each way.
        """
        if not gaps:
            return context, values
        log_prior, fillings = gaps
        allowed, scores = log_prior.isfinite(), log_prior.clone()
        row, way = (allowed & (allowed.sum(1, keepdim=True) > 1)).nonzero(as_tuple=True)
        if len(row):
            filled = torch.maximum(context[row], fillings[way])
            centre, spread = self._guess(filled, self.encoder(values)[row])
            code = centre + spread * torch.randn_like(spread[:1])
            divergence = (centre**2 + spread**2 - 1 - 2 * spread.log()).sum(1) / 2
            scores[row, way] += self._log_likelihood(filled, code, values[row]) - divergence
        drawn = dist.Categorical(logits=scores).sample()
        return torch.maximum(context, fillings[drawn]), values

    def _prior(self, values: Tensor) -> dist.Distribution:
        return dist.Normal(values.new_zeros(len(values), self.latent), 1.0).to_event(1)

    def _guess(self, context: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        gated = features * self.encoder_gate(context) + self.read_context(context)
        centre, free = self.to_code(gated).chunk(2, dim=1)
        return centre, positive(free)

    def _log_likelihood(self, context: Tensor, code: Tensor, values: Tensor) -> Tensor:
        mean, sd = self.decode(context, code)
        return -((values - mean) / sd).square().sum(1) / 2 - (sd * math.sqrt(2 * math.pi)).log().sum()


def _gate(context: int, width: int, inputs: int) -> nn.Module:
    """A factor near 1 for each hidden unit, which differs with the context from the very first step."""
    gate = nn.Linear(context, width)
    nn.init.normal_(gate.weight, std=0.7 / math.sqrt(inputs))
    nn.init.ones_(gate.bias)
    return gate
