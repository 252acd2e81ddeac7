"""What causalkit asks of pgmpy. Each job has a module beside this one."""

from causalkit_adapters.pgmpy import graphs, inference, networks, structure


class PgmpyAdapter:
    """Exact inference, networks and their files, and hill climbing."""

    eliminate = staticmethod(inference.eliminate)
    read_network = staticmethod(networks.read)
    describe_network = staticmethod(networks.describe)
    build_network = staticmethod(networks.build)
    describe_graph = staticmethod(graphs.parts)
    build_graph = staticmethod(graphs.build)
    hill_climb = staticmethod(structure.hill_climb)
