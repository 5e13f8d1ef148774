"""The peer's side of tuner.py: KerasTuner's grid search on cached features.

python keras_tuner_side.py FEATURES.npz HIDDEN_LAYERS SCRATCH_FOLDER
"""

import json
import sys

import keras
import keras_tuner
import numpy as np

OPTIMIZERS = ["adadelta", "adagrad", "adam", "adamax", "ftrl", "nadam", "rmsprop", "sgd"]
data, layers, scratch = dict(np.load(sys.argv[1])), int(sys.argv[2]), sys.argv[3]
finished = []


class Head(keras_tuner.HyperModel):
    def build(self, hp):
        hp.Choice("batch_size", [32, 64, 128, 256])
        settings = {"learning_rate": hp.Choice("learning_rate", [0.01, 0.001, 0.0001])}
        optimizer = {"class_name": hp.Choice("optimizer", OPTIMIZERS), "config": settings}
        hidden = [keras.layers.Dense(1024, activation="relu") for _ in range(layers)]
        inputs = keras.Input(data["train"].shape[1:])
        model = keras.Sequential([inputs, *hidden, keras.layers.Dense(2)])
        model.compile(
            keras.optimizers.get(optimizer),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
            metrics=["accuracy"],
            # Its best ordinary setting: many steps per call from Python.
            steps_per_execution=32,
        )
        return model

    def fit(self, hp, model, *arguments, **options):
        history = model.fit(*arguments, batch_size=hp.get("batch_size"), **options)
        finished.append(max(history.history["val_accuracy"]))
        return history


keras.utils.set_random_seed(0)
tuner = keras_tuner.GridSearch(Head(), objective="val_accuracy", directory=scratch, overwrite=True)
tuner.search(
    data["train"],
    data["train_labels"].astype("int32"),
    validation_data=(data["val"], data["val_labels"].astype("int32")),
    validation_batch_size=1024,
    epochs=10,
    verbose=0,
)
print(
    json.dumps(
        {"trials": len(finished), "best": max(finished), "median": float(np.median(finished))}
    )
)
