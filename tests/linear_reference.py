"""The Bayes error of Linear(dim, noise_std), by Monte Carlo over dense Wishart eigenvalues.

`tools/linear-reference` computes such a table, and checks this one against it.
"""

METRICS = ("average", "final", "plugin")

# (dim, noise_std, samples): {metric: (value, standard error)}
LINEAR_ERRORS = {
    (1, 1.0, 1): {
        "average": (0.266587, 0.0004),
        "final": (0.194863, 0.0003),
        "plugin": (0.327896, 0.0002),
    },
    (10, 0.1, 100): {
        "average": (0.34259, 7e-06),
        "final": (0.0527122, 7e-05),
        "plugin": (0.0561109, 9e-06),
    },
    (10, 1.0, 10): {
        "average": (0.286438, 9e-05),
        "final": (0.234159, 0.0003),
        "plugin": (0.312585, 4e-05),
    },
    (32, 0.1, 8): {
        "average": (2.23194, 0.0003),
        "final": (2.14664, 0.001),
        "plugin": (37.6706, 0.0001),
    },
    (16, 0.5, 1000000): {
        "average": (9.94337e-05, 1e-10),
        "final": (8.00601e-06, 1e-08),
        "plugin": (8.00012e-06, 1e-11),
    },
}
