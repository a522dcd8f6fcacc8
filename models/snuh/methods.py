"""The names of the models and of the methods that they are compared with. Cheap to import."""

from typing import Literal

LENGTHS = (16, 32, 64, 128)
Model = Literal["default", "faithful"]
MODELS: tuple[Model, ...] = ("default", "faithful")

TITLES = {
    "default": "nearkin (default)",
    "faithful": "SNUH (faithful)",
    "snuh-prior": "SNUH_prior",
    "snuh-ind": "SNUH_ind",
    "nash": "NASH",
    "nbrreg": "NbrReg",
    "vdsh": "VDSH",
    "sth": "STH",
    "sph": "SpH",
    "smoothed": "Smoothed LSA + ITQ",
    "lsa": "LSA + ITQ",
    "lsh": "LSH",
    "tfidf": "Exact tf-idf",
}
SLOW = ("faithful", "snuh-prior", "snuh-ind", "nash", "nbrreg", "vdsh")  # they have a decoder

# Precision@100 at the four lengths, from the SNUH authors' slides. Not measured by us: their
# preprocessing differs, and their TMC has the full vocabulary.
QUOTED = {
    "20news": {
        "GMSH": (0.4855, 0.5381, 0.5869, 0.5583),
        "AMMI": (0.5518, 0.5956, 0.6398, 0.6618),
        "CorrSH": (0.5839, 0.6183, 0.6279, 0.6359),
        "SNUH": (0.5775, 0.6387, 0.6646, 0.6731),
    },
    "reuters": {
        "GMSH": (0.7672, 0.8183, 0.8212, 0.7846),
        "AMMI": (0.8173, 0.8446, 0.8506, 0.8602),
        "CorrSH": (0.8212, 0.8420, 0.8465, 0.8482),
        "SNUH": (0.8320, 0.8466, 0.8560, 0.8624),
    },
    "tmc": {
        "GMSH": (0.6736, 0.7024, 0.7086, 0.7237),
        "AMMI": (0.7096, 0.7416, 0.7522, 0.7627),
        "CorrSH": (0.7243, 0.7534, 0.7606, 0.7632),
        "SNUH": (0.7251, 0.7543, 0.7658, 0.7726),
    },
}
