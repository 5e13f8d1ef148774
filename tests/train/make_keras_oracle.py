"""Write keras_oracle.npz: what the optimizers of Keras 2.4 do to fixed gradients.

Run it where tf-keras is installed. Its legacy classes are the Keras 2.4 code.
"""

import json
from pathlib import Path

import numpy as np
import tensorflow as tf
from tf_keras.optimizers import legacy

CLASSES = ["SGD", "Adagrad", "Adadelta", "RMSprop", "Adam", "Adamax", "Nadam", "Ftrl"]
ADAM = {"beta_1": 0.8, "beta_2": 0.99, "epsilon": 1e-4}
CASES = [
    *((name, {"learning_rate": rate}) for name in CLASSES for rate in (0.01, 0.001)),
    *((name, {"learning_rate": 0.001, **ADAM}) for name in ("Adam", "Adamax", "Nadam")),
    ("Adagrad", {"learning_rate": 0.001, "initial_accumulator": 0.0}),
    ("Ftrl", {"learning_rate": 0.001, "initial_accumulator": 0.0}),
    ("SGD", {"learning_rate": 0.01, "momentum": 0.9}),
    ("RMSprop", {"learning_rate": 0.001, "momentum": 0.5, "rho": 0.8}),
    ("Adadelta", {"learning_rate": 1.0, "rho": 0.9, "epsilon": 1e-6}),
]
STEPS = [1, 2, 10, 200]

random = np.random.default_rng(0)
scales = np.repeat([1, 1e-4, 1e-7, 1e-9], 6)
gradients = random.normal(0.3, 1, (200, len(scales))) * scales
gradients[random.random(gradients.shape) < 0.1] = 0
gradients[:, 5] = 0
start = random.normal(0, 0.05, len(scales)) * np.sqrt(scales)

weights = []
for name, settings in CASES:
    options = {k.replace("accumulator", "accumulator_value"): v for k, v in settings.items()}
    optimizer = getattr(legacy, name)(**options)
    variable = tf.Variable(start, dtype=tf.float64)
    history = []
    for gradient in gradients:
        optimizer.apply_gradients([(tf.constant(gradient), variable)])
        history.append(variable.numpy())
    weights.append([history[step - 1] for step in STEPS])

np.savez_compressed(
    Path(__file__).with_name("keras_oracle.npz"),
    cases=json.dumps([{"optimizer": name.lower(), **settings} for name, settings in CASES]),
    steps=STEPS,
    start=start,
    gradients=gradients,
    weights=weights,
)
