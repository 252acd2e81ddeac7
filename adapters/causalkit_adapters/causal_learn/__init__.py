"""What causalkit asks of causal-learn. Each job has a module beside this one."""

from causalkit_adapters.causal_learn import independence, search


class CausalLearnAdapter:
    """Searches for graphs, and the kernel test of independence."""

    adjacencies = staticmethod(search.adjacencies)
    ges = staticmethod(search.ges)
    boss = staticmethod(search.boss)
    lingam = staticmethod(search.lingam)
    kernel_test = staticmethod(independence.kernel_test)
