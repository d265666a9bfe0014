"""Eyes and hands for AI models on any screen."""

__version__ = "0.1.0"
