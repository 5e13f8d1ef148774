"""The peer's side of finetune.py and study.py: Keras `fit` on Inception V3, from pixels in memory.

python keras_fit_side.py FIRST_TRAINED_LAYER_AFTER PHOTOS EPOCHS

The first argument is a layer's name, "all" or "none". Weights and pixels are random, which
changes nothing in the work done. Batch norm is frozen, as it is in gunspot.
"""

import json
import sys
import time

import keras
import numpy as np

after, count, epochs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
backbone = keras.applications.InceptionV3(
    include_top=False, weights=None, input_shape=(299, 299, 3), pooling="avg"
)
training = after == "all"
for layer in backbone.layers:
    layer.trainable = training and not isinstance(layer, keras.layers.BatchNormalization)
    training |= layer.name == after
model = keras.Sequential(
    [backbone, keras.layers.Dense(1024, activation="relu"), keras.layers.Dense(2)]
)
model.compile(
    keras.optimizers.Nadam(1e-4), keras.losses.SparseCategoricalCrossentropy(from_logits=True)
)

random = np.random.default_rng(0)
pixels, labels = random.uniform(-1, 1, (count, 299, 299, 3)).astype("float32"), np.arange(count) % 2
model.fit(pixels[:32], labels[:32], batch_size=32, verbose=0)  # Tracing is not counted.
started = time.perf_counter()
model.fit(pixels, labels, batch_size=32, epochs=epochs, verbose=0)
rate = count * epochs / (time.perf_counter() - started)
weights = sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)
print(json.dumps({"photos_per_second": rate, "trained_weights": weights}))
