"""The ways to run one variant on some cases. Each meets `draws.runner.Runner`."""
