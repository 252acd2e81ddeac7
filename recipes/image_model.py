"""What do images look like if we set their causes, and which causes lie behind a given image?

Fits a variational autoencoder as the kernel of an image node, and asks on all three rungs. In a
notebook, samples and answers show as pictures; anywhere else, call `.plot().savefig(...)` on them.
"""

from sklearn.datasets import load_digits

import causalkit as ck

# Your data goes here. It is a dict of arrays with one row a case; ck.datasets.load("digits") is a larger one.
digits = load_digits()
data = {"digit": digits.target, "image": digits.images}

train = {name: column[200:] for name, column in data.items()}
test = {name: column[:200] for name, column in data.items()}

model = ck.Model("digit -> image", {"image": ck.VAE()}).fit(train)
print(repr(model.kernels["image"]))


def read(images):
    """The likeliest digit behind each image."""
    return model.query(ck.Query("digit", given={"image": images})).value.idxmax(axis=1)


# Seeing: the causes of images that the model has not met.
print(f"Held-out images read correctly: {(read(test['image']) == test['digit']).mean():.0%}")

# Doing: new images, and the pixels that one digit has more ink in than another.
sevens = model.sample(20, do={"digit": 7})
print("New sevens are read as", read(sevens["image"]).tolist())
effect = model.query(ck.Effect("digit", "image", treated=8, control=3))
print("An 8 less a 3, pixel by pixel:", effect.value.round().astype(int), sep="\n")

# Imagining: these very images, had each been a 5.
fives = model.query(ck.Query("image", do={"digit": 5}, factual=test))
print(f"Counterfactual fives read as 5: {(read(fives.value) == 5).mean():.0%}")
