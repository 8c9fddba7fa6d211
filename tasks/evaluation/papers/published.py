"""The grid of the first paper, and the figures that it prints for comparison with ours.

They are quoted from "Addressing Complete New Item Cold-Start Recommendation: A Niche Item-Based
Collaborative Filtering via Interrelationship Mining". Its Figures 2 and 3 print no numbers.
"""

from itertools import product

from firstlight.tasks.models.settings import MethodName

NEIGHBOURS = range(20, 61, 5)
TOPS = (2, 4, 6, 8)
DIVERSITY_TOP = 20
PAPER_METHODS: tuple[MethodName, ...] = ("im-ibcf", "ibcf")

# MovieLens sets by their number of ratings, since a folder's name says nothing.
DATA_SETS = {100_000: "100k", 1_000_209: "1m"}
TABLE_NUMBERS = {"100k": {"precision": 6, "recall": 7}, "1m": {"precision": 8, "recall": 9}}
FIGURE_NUMBERS = {"100k": 2, "1m": 3}

# A row for each list length and method, and a column for each neighbourhood size.
_TABLES = {
    ("100k", "precision"): [  # Table 6
        [0.478, 0.479, 0.480, 0.476, 0.473, 0.468, 0.462, 0.473, 0.500],
        [0.474, 0.524, 0.526, 0.475, 0.417, 0.434, 0.450, 0.447, 0.444],
        [0.261, 0.266, 0.270, 0.274, 0.278, 0.273, 0.270, 0.273, 0.276],
        [0.273, 0.286, 0.289, 0.255, 0.236, 0.233, 0.237, 0.229, 0.222],
        [0.196, 0.199, 0.209, 0.211, 0.214, 0.207, 0.204, 0.198, 0.191],
        [0.234, 0.221, 0.222, 0.219, 0.216, 0.201, 0.193, 0.189, 0.186],
        [0.164, 0.197, 0.187, 0.164, 0.203, 0.195, 0.188, 0.186, 0.185],
        [0.207, 0.166, 0.169, 0.201, 0.161, 0.157, 0.153, 0.147, 0.141],
    ],
    ("100k", "recall"): [  # Table 7
        [0.235, 0.238, 0.237, 0.242, 0.239, 0.235, 0.233, 0.236, 0.241],
        [0.231, 0.239, 0.238, 0.239, 0.240, 0.232, 0.230, 0.232, 0.239],
        [0.251, 0.249, 0.251, 0.258, 0.263, 0.265, 0.261, 0.269, 0.273],
        [0.246, 0.257, 0.259, 0.262, 0.257, 0.256, 0.254, 0.259, 0.265],
        [0.273, 0.264, 0.271, 0.281, 0.278, 0.279, 0.284, 0.285, 0.289],
        [0.268, 0.269, 0.279, 0.277, 0.273, 0.280, 0.281, 0.283, 0.287],
        [0.286, 0.283, 0.290, 0.286, 0.297, 0.311, 0.308, 0.307, 0.303],
        [0.281, 0.287, 0.285, 0.288, 0.290, 0.293, 0.297, 0.304, 0.301],
    ],
    ("1m", "precision"): [  # Table 8
        [0.374, 0.373, 0.375, 0.379, 0.371, 0.369, 0.367, 0.364, 0.361],
        [0.372, 0.375, 0.376, 0.374, 0.368, 0.366, 0.364, 0.362, 0.360],
        [0.288, 0.290, 0.293, 0.297, 0.295, 0.291, 0.292, 0.294, 0.296],
        [0.289, 0.291, 0.287, 0.286, 0.284, 0.282, 0.280, 0.284, 0.288],
        [0.217, 0.216, 0.213, 0.210, 0.218, 0.216, 0.214, 0.211, 0.210],
        [0.215, 0.218, 0.219, 0.213, 0.213, 0.212, 0.210, 0.207, 0.202],
        [0.186, 0.187, 0.191, 0.187, 0.185, 0.182, 0.181, 0.180, 0.177],
        [0.182, 0.189, 0.188, 0.185, 0.184, 0.183, 0.180, 0.179, 0.176],
    ],
    ("1m", "recall"): [  # Table 9
        [0.128, 0.131, 0.133, 0.130, 0.129, 0.122, 0.118, 0.119, 0.115],
        [0.089, 0.126, 0.129, 0.132, 0.112, 0.123, 0.115, 0.112, 0.109],
        [0.159, 0.164, 0.165, 0.166, 0.169, 0.158, 0.155, 0.148, 0.142],
        [0.149, 0.121, 0.122, 0.125, 0.128, 0.131, 0.133, 0.135, 0.136],
        [0.166, 0.169, 0.171, 0.177, 0.181, 0.172, 0.165, 0.157, 0.153],
        [0.162, 0.166, 0.174, 0.179, 0.171, 0.168, 0.164, 0.156, 0.151],
        [0.176, 0.186, 0.194, 0.203, 0.205, 0.196, 0.191, 0.184, 0.188],
        [0.178, 0.179, 0.181, 0.183, 0.186, 0.187, 0.189, 0.186, 0.184],
    ],
}


def published_values(data_set: str | None) -> dict[tuple[str, str, int, int], float]:
    """Return the paper's figures by method, measure, neighbourhood size and list length."""
    return {
        (method, metric, size, top): value
        for (name, metric), rows in _TABLES.items()
        if name == data_set
        for (top, method), row in zip(product(TOPS, PAPER_METHODS), rows, strict=True)
        for size, value in zip(NEIGHBOURS, row, strict=True)
    }
