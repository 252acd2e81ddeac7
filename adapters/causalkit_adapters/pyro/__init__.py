"""What causalkit asks of Pyro. Each job has a module beside this one."""

from causalkit_adapters.pyro import deep, distributions, inference, posterior, program


class PyroAdapter:
    """Models as programs, inference in them, users' distributions and neural networks."""

    export = staticmethod(program.export)
    weigh = staticmethod(program.weigh)
    nuts = staticmethod(inference.nuts)
    svi = staticmethod(inference.svi)
    fit_posterior = staticmethod(posterior.fit)
    describe_distribution = staticmethod(distributions.describe)
    law = staticmethod(distributions.law)
    is_module = staticmethod(deep.is_module)
    build_network = staticmethod(deep.build)
    train_network = staticmethod(deep.train)
    call_network = staticmethod(deep.call)
