"""Load a model file and score photos with it, without PyTorch."""
