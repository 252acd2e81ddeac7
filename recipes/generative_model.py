"""How do I write down what I know as a model, simulate from it, and reason backwards from evidence?"""

import pyro.distributions as dist

import causalkit as ck

# Your data goes here.
# In this recipe it is knowledge, not rows: each kernel is given in full, so there is nothing to fit.
model = ck.Model(
    "weather -> demand -> orders -> late",
    {
        "weather": ck.Table({"dry": 0.7, "wet": 0.3}),
        "demand": ck.Distribution(lambda parents: dist.Gamma(6.0 + 6.0 * (parents["weather"] == "wet"), 1.0)),
        "orders": ck.Distribution(lambda parents: dist.Poisson(parents["demand"])),
        "late": ck.GLM("logistic", {"orders": 0.4}, intercept=-5, states=["no", "yes"]),
    },
)

print(model.sample(5), end="\n\n")

# Forwards, from cause to effect, and backwards, from effect to cause.
print(model.query("P(late=yes | weather=wet)"), end="\n\n")
print(model.query("P(weather | late=yes, orders > 10)"), end="\n\n")

# Capping the orders is an intervention: it changes lateness, and says nothing about the weather.
print(model.query("P(late=yes | do(orders=8))"))
